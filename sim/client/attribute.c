/* attribute.c: reading and setting attributes. Each is written at exactly Oracle's width, and an
 * unknown one is an error, so that a new need of ODPI-C shows at once. */
#include "standin.h"

#include <stdio.h>

#define KEY(handle_type, attribute) ((handle_type)*1000 + (attribute))

enum { CHARSET_AL32UTF8 = 873 };

static int unknown(Failure *failure, uint32_t type, uint32_t attribute)
{
    char text[100];
    (void)snprintf(text, sizeof text, "illegal attribute type: the stand-in lacks %u of handle %u",
                   attribute, type);
    return fail(failure, 24315, text);
}

static int give_u8(void *out, unsigned value)
{
    *(uint8_t *)out = (uint8_t)value;
    return OCI_SUCCESS;
}

static int give_u16(void *out, unsigned value)
{
    *(uint16_t *)out = (uint16_t)value;
    return OCI_SUCCESS;
}

static int give_u32(void *out, uint32_t value)
{
    *(uint32_t *)out = value;
    return OCI_SUCCESS;
}

static int give_text(void *out, uint32_t *size, const char *text, uint32_t length)
{
    *(const char **)out = text;
    return size ? give_u32(size, length) : OCI_SUCCESS;
}

static int get_column(const Column *column, void *out, uint32_t *size, uint32_t attribute,
                      Failure *failure)
{
    switch (attribute) {
    case 1:
        return give_u16(out, column->bytes);
    case 2:
        return give_u16(out, column->type);
    case 4:
        return give_text(out, size, column->name, column->name_length);
    case 5:
        return give_u16(out, (uint16_t)column->precision);
    case 6:
        return give_u8(out, (uint8_t)column->scale);
    case 7:
        return give_u8(out, column->nullable);
    case 32:
        return give_u8(out, column->form);
    case 286:
        return give_u16(out, column->characters);
    case 534: /* is JSON */
        return give_u8(out, 0);
    default:
        return unknown(failure, HANDLE_COLUMN, attribute);
    }
}

static int get_statement(const Statement *statement, void *out, uint32_t *size, uint32_t attribute,
                         Failure *failure)
{
    switch (attribute) {
    case 18:
        return give_u32(out, statement->column_count);
    case 24:
        return give_u16(out, statement->kind);
    case 129: /* where parsing failed */
        return give_u16(out, 0);
    case 144:
        return give_text(out, size, statement->text, statement->length);
    case 197:
        return give_u32(out, statement->rows_fetched);
    case 218: /* has a RETURNING clause */
        return give_u8(out, 0);
    case 457:
        *(uint64_t *)out = statement->row_count;
        return OCI_SUCCESS;
    case 504: /* SQL_ID */
        return give_text(out, size, "", 0);
    default:
        return unknown(failure, HANDLE_STATEMENT, attribute);
    }
}

EXPORT int OCIAttrGet(void *handle, uint32_t type, void *out, uint32_t *size, uint32_t attribute,
                      Failure *failure)
{
    if (type == HANDLE_COLUMN || type == DESCRIPTOR_PARAMETER)
        return get_column(handle, out, size, attribute, failure);
    if (type == HANDLE_STATEMENT)
        return get_statement(handle, out, size, attribute, failure);
    switch (KEY(type, attribute)) {
    case KEY(HANDLE_ENV, 31):
    case KEY(HANDLE_ENV, 262):
        return give_u16(out, CHARSET_AL32UTF8);
    case KEY(HANDLE_ERROR, 472): /* is recoverable */
        return give_u32(out, 0);
    case KEY(HANDLE_SERVICE, 176):
        return give_u32(out, ((Service *)handle)->cache_size);
    case KEY(HANDLE_SERVICE, 531):
        return give_u32(out, ((Service *)handle)->server->timeout_ms);
    case KEY(HANDLE_SERVER, 31):
        return give_u16(out, ((Server *)handle)->charset);
    case KEY(HANDLE_SERVER, 143):
        return give_u32(out, ((Server *)handle)->alive);
    case KEY(HANDLE_SESSION, 484):
        return give_u32(out, ((Session *)handle)->in_transaction);
    default:
        return unknown(failure, type, attribute);
    }
}

static int keep_text(char *field, size_t capacity, const char *text, uint32_t length)
{
    (void)snprintf(field, capacity, "%.*s", (int)length, length ? text : "");
    return OCI_SUCCESS;
}

EXPORT int OCIAttrSet(void *handle, uint32_t type, void *value, uint32_t size, uint32_t attribute,
                      Failure *failure)
{
    Service *service = handle;
    Session *session = handle;
    switch (KEY(type, attribute)) {
    case KEY(HANDLE_SERVICE, 6):
        service->server = value;
        return OCI_SUCCESS;
    case KEY(HANDLE_SERVICE, 7):
        service->session = value;
        return OCI_SUCCESS;
    case KEY(HANDLE_SERVICE, 176):
        return give_u32(&service->cache_size, *(uint32_t *)value);
    case KEY(HANDLE_SERVICE, 531):
        return give_u32(&service->server->timeout_ms, *(uint32_t *)value);
    case KEY(HANDLE_SESSION, 22):
        return keep_text(session->user, sizeof session->user, value, size);
    case KEY(HANDLE_SESSION, 23):
        return keep_text(session->password, sizeof session->password, value, size);
    case KEY(HANDLE_SESSION, 288):
        return keep_text(session->edition, sizeof session->edition, value, size);
    case KEY(HANDLE_BIND, 32):
    case KEY(HANDLE_DEFINE, 32):
        return give_u8(&((Variable *)handle)->form, *(uint8_t *)value);
    case KEY(HANDLE_SERVICE, 8):    /* transaction */
    case KEY(HANDLE_SESSION, 278):  /* client identifier */
    case KEY(HANDLE_SESSION, 366):  /* module */
    case KEY(HANDLE_SESSION, 367):  /* action */
    case KEY(HANDLE_SESSION, 368):  /* client information */
    case KEY(HANDLE_SESSION, 424):  /* driver */
    case KEY(HANDLE_STATEMENT, 11): /* prefetch */
    case KEY(HANDLE_BIND, 33):      /* maximum size */
    case KEY(HANDLE_DEFINE, 440):   /* LOB length prefetch */
        return OCI_SUCCESS;
    default:
        return unknown(failure, type, attribute);
    }
}
