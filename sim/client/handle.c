/* handle.c: environments, handles, descriptors, thread keys and error reports. */
#include "standin.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    Handle handle;
    Temporal items[];
} TemporalArray;

static pthread_mutex_t ring_lock = PTHREAD_MUTEX_INITIALIZER;

void *allocate(size_t size)
{
    void *memory = calloc(1, size ? size : 1);
    if (!memory)
        abort();
    return memory;
}

void *handle_new(const void *parent, uint32_t type, size_t size)
{
    Handle *handle = allocate(size);
    handle->type = type;
    handle->env = ((const Handle *)parent)->env;
    pthread_mutex_lock(&ring_lock);
    handle->previous = handle->env;
    handle->next = handle->env->next;
    handle->next->previous = handle;
    handle->env->next = handle;
    pthread_mutex_unlock(&ring_lock);
    return handle;
}

static void destroy(Handle *handle)
{
    if (handle->type == HANDLE_SERVER)
        server_clear((Server *)handle);
    else if (handle->type == HANDLE_STATEMENT)
        statement_clear((Statement *)handle);
    else if (handle->type == DESCRIPTOR_VALUE)
        free(((Locator *)handle)->content.data);
    free(handle);
}

void handle_free(void *pointer)
{
    Handle *handle = pointer;
    pthread_mutex_lock(&ring_lock);
    if (handle->type == HANDLE_ENV) {
        for (Handle *child = handle->next, *next; child != handle; child = next) {
            next = child->next;
            destroy(child);
        }
    } else {
        handle->previous->next = handle->next;
        handle->next->previous = handle->previous;
    }
    pthread_mutex_unlock(&ring_lock);
    destroy(handle);
}

int fail(Failure *failure, int code, const char *text)
{
    if (failure) {
        failure->code = code;
        (void)snprintf(failure->text, sizeof failure->text, "ORA-%05d: %s", code, text);
    }
    return OCI_ERROR;
}

EXPORT void OCIClientVersion(int *major, int *minor, int *update, int *patch, int *port)
{
    *major = 19;
    *minor = 21;
    *update = *patch = *port = 0;
}

EXPORT void OCIThreadProcessInit(void)
{
}

EXPORT int OCIThreadKeyInit(void *env, Failure *failure, pthread_key_t **key,
                            void (*destructor)(void *))
{
    *key = allocate(sizeof **key);
    return pthread_key_create(*key, destructor) == 0 ? OCI_SUCCESS : OCI_ERROR;
}

EXPORT int OCIThreadKeyDestroy(void *env, Failure *failure, pthread_key_t **key)
{
    pthread_key_delete(**key);
    free(*key);
    *key = NULL;
    return OCI_SUCCESS;
}

EXPORT int OCIThreadKeyGet(void *env, Failure *failure, const pthread_key_t *key, void **value)
{
    *value = pthread_getspecific(*key);
    return OCI_SUCCESS;
}

EXPORT int OCIThreadKeySet(void *env, Failure *failure, const pthread_key_t *key, void *value)
{
    return pthread_setspecific(*key, value) == 0 ? OCI_SUCCESS : OCI_ERROR;
}

EXPORT int OCIEnvNlsCreate(Handle **out, uint32_t mode, void *context, void *on_allocate,
                           void *on_resize, void *on_free, size_t extra, void **extra_out,
                           uint16_t charset, uint16_t national_charset)
{
    Handle *env = allocate(sizeof *env);
    *env = (Handle){HANDLE_ENV, env, env, env};
    *out = env;
    return OCI_SUCCESS;
}

EXPORT int OCINlsNumericInfoGet(void *env, Failure *failure, int32_t *value, uint16_t item)
{
    *value = 4; /* the only item asked for: the widest UTF-8 character */
    return OCI_SUCCESS;
}

EXPORT int OCIHandleAlloc(const void *parent, void **out, uint32_t type, size_t extra,
                          void **extra_out)
{
    size_t size = type == HANDLE_ERROR     ? sizeof(Failure)
                  : type == HANDLE_SERVICE ? sizeof(Service)
                  : type == HANDLE_SERVER  ? sizeof(Server)
                  : type == HANDLE_SESSION ? sizeof(Session)
                                           : 0;
    if (size == 0)
        return OCI_ERROR;
    *out = handle_new(parent, type, size);
    if (type == HANDLE_SERVER) {
        Server *server = *out;
        server->socket = -1;
        pthread_mutex_init(&server->write_lock, NULL);
    }
    return OCI_SUCCESS;
}

EXPORT int OCIHandleFree(void *handle, uint32_t type)
{
    if (handle)
        handle_free(handle);
    return OCI_SUCCESS;
}

EXPORT int OCIArrayDescriptorAlloc(const void *parent, void **out, uint32_t type, uint32_t count,
                                   size_t extra, void **extra_out)
{
    TemporalArray *array =
        handle_new(parent, DESCRIPTOR_ARRAY, sizeof *array + count * sizeof(Temporal));
    for (uint32_t i = 0; i < count; i++)
        out[i] = &array->items[i];
    return OCI_SUCCESS;
}

EXPORT int OCIArrayDescriptorFree(void **descriptors, uint32_t type)
{
    if (descriptors[0])
        handle_free((char *)descriptors[0] - offsetof(TemporalArray, items));
    return OCI_SUCCESS;
}

static bool is_temporal(uint32_t descriptor_type)
{
    return descriptor_type >= 62 && descriptor_type <= 70;
}

EXPORT int OCIDescriptorAlloc(const void *parent, void **out, uint32_t type, size_t extra,
                              void **extra_out)
{
    if (is_temporal(type))
        return OCIArrayDescriptorAlloc(parent, out, type, 1, 0, NULL);
    *out = handle_new(parent, DESCRIPTOR_VALUE, sizeof(Locator));
    return OCI_SUCCESS;
}

EXPORT int OCIDescriptorFree(void *descriptor, uint32_t type)
{
    if (is_temporal(type))
        return OCIArrayDescriptorFree(&descriptor, type);
    /* A column description belongs to its statement. */
    if (type != DESCRIPTOR_PARAMETER)
        handle_free(descriptor);
    return OCI_SUCCESS;
}

EXPORT int OCIErrorGet(const Failure *failure, uint32_t record, char *state, int32_t *code,
                       char *text, uint32_t size, uint32_t type)
{
    if (type != HANDLE_ERROR || record != 1)
        return OCI_NO_DATA;
    *code = failure->code;
    (void)snprintf(text, size, "%s\n", failure->text);
    return OCI_SUCCESS;
}
