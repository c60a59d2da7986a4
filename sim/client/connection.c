/* connection.c: the socket to the simulator, round trips, timeouts, breaks and logon. */
#include "standin.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { CREDENTIAL_EXTERNAL = 2, REPLY_IN_TRANSACTION = 1, REPLY_LAST = 2 };

static void send_all(Server *server, const void *data, size_t length)
{
    pthread_mutex_lock(&server->write_lock);
    for (size_t done = 0; done < length;) {
        ssize_t sent = send(server->socket, (const char *)data + done, length - done, MSG_NOSIGNAL);
        /* A broken socket is noticed by the read that follows. */
        if (sent < 0 && errno != EINTR)
            break;
        done += sent > 0 ? (size_t)sent : 0;
    }
    pthread_mutex_unlock(&server->write_lock);
}

static bool receive_all(Server *server, void *data, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t got = recv(server->socket, (char *)data + done, length - done, MSG_WAITALL);
        if (got == 0 || (got < 0 && errno != EINTR))
            return false;
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

static bool reply_in_time(Server *server)
{
    struct pollfd wanted = {.fd = server->socket, .events = POLLIN};
    if (server->timeout_ms == 0)
        return true;
    for (;;) {
        int ready = poll(&wanted, 1, (int)server->timeout_ms);
        if (ready >= 0 || errno != EINTR)
            return ready != 0;
    }
}

static void send_break(Server *server)
{
    const uint32_t request[2] = {sizeof(uint32_t), 'K'};
    send_all(server, request, sizeof request);
}

static void hang_up(Server *server)
{
    server->alive = false;
    shutdown(server->socket, SHUT_RDWR);
}

static bool receive_reply(Server *server)
{
    uint32_t length;
    server->reply.length = server->reply.position = 0;
    return receive_all(server, &length, sizeof length) &&
           receive_all(server, message_extend(&server->reply, length), length);
}

Message *server_request(Server *server, char operation)
{
    server->request.length = 0;
    message_put_u32(&server->request, 0);
    message_put_u32(&server->request, (uint32_t)operation);
    return &server->request;
}

void server_send(Server *server)
{
    uint32_t length = (uint32_t)(server->request.length - sizeof length);
    memcpy(server->request.data, &length, sizeof length);
    send_all(server, server->request.data, server->request.length);
}

int server_call(Server *server, Failure *failure)
{
    if (!server->alive)
        return fail(failure, 3114, "not connected to ORACLE");
    server_send(server);
    bool late = !reply_in_time(server);
    if (late) {
        send_break(server);
        if (!reply_in_time(server)) {
            hang_up(server);
            return fail(failure, 3114, "not connected to ORACLE");
        }
    }
    if (!receive_reply(server)) {
        hang_up(server);
        return fail(failure, 3113, "end-of-file on communication channel");
    }
    uint32_t code = message_take_u32(&server->reply);
    uint32_t flags = message_take_u32(&server->reply);
    if (server->session)
        server->session->in_transaction = flags & REPLY_IN_TRANSACTION;
    if (flags & REPLY_LAST)
        hang_up(server);
    if (late)
        return fail(failure, 3156, "OCI call timed out");
    if (code == 0)
        return OCI_SUCCESS;
    uint32_t length = message_take_u32(&server->reply);
    failure->code = (int32_t)code;
    (void)snprintf(failure->text, sizeof failure->text, "%.*s", (int)length,
                   (const char *)message_take(&server->reply, length));
    return OCI_ERROR;
}

void server_clear(Server *server)
{
    if (server->socket >= 0)
        close(server->socket);
    free(server->request.data);
    free(server->reply.data);
    pthread_mutex_destroy(&server->write_lock);
}

EXPORT int OCIServerAttach(Server *server, Failure *failure, const char *text, int32_t length,
                           uint32_t mode)
{
    Address address;
    if (address_resolve(text, (size_t)length, &address, failure) != OCI_SUCCESS)
        return OCI_ERROR;
    struct sockaddr_in target = {.sin_family = AF_INET,
                                 .sin_port = htons(address.port),
                                 .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    server->socket = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (server->socket < 0 || connect(server->socket, (struct sockaddr *)&target, sizeof target))
        return fail(failure, 12541, "TNS:no listener");
    int on = 1;
    setsockopt(server->socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    server->alive = true;

    message_put_text(server_request(server, 'A'), address.text, strlen(address.text));
    server->timeout_ms = address.timeout_ms;
    int status = server_call(server, failure);
    server->timeout_ms = 0;
    if (status == OCI_SUCCESS)
        server->charset = (uint16_t)message_take_u32(&server->reply);
    else if (failure->code == 3156 || failure->code == 3114)
        return fail(failure, 12170, "TNS:Connect timeout occurred");
    return status;
}

EXPORT int OCIServerDetach(Server *server, Failure *failure, uint32_t mode)
{
    if (server->socket >= 0)
        hang_up(server);
    return OCI_SUCCESS;
}

EXPORT int OCISessionBegin(Service *service, Failure *failure, Session *session,
                           uint32_t credential, uint32_t mode)
{
    Message *request = server_request(service->server, 'L');
    message_put_text(request, session->user, strlen(session->user));
    message_put_text(request, session->password, strlen(session->password));
    message_put_text(request, session->edition, strlen(session->edition));
    message_put_u32(request, credential == CREDENTIAL_EXTERNAL);
    message_put_u32(request, mode);
    int status = server_call(service->server, failure);
    if (status == OCI_SUCCESS)
        service->server->session = session;
    return status;
}

static int plain_call(Service *service, Failure *failure, char operation)
{
    server_request(service->server, operation);
    return server_call(service->server, failure);
}

EXPORT int OCISessionEnd(Service *service, Failure *failure, Session *session, uint32_t mode)
{
    service->server->session = NULL;
    return service->server->alive ? plain_call(service, failure, 'Q') : OCI_SUCCESS;
}

EXPORT int OCIPing(Service *service, Failure *failure, uint32_t mode)
{
    return plain_call(service, failure, 'P');
}

EXPORT int OCITransCommit(Service *service, Failure *failure, uint32_t flags)
{
    return plain_call(service, failure, 'C');
}

EXPORT int OCITransRollback(Service *service, Failure *failure, uint32_t flags)
{
    return plain_call(service, failure, 'R');
}

EXPORT int OCIBreak(Service *service, Failure *failure)
{
    send_break(service->server);
    return OCI_SUCCESS;
}

EXPORT int OCIServerRelease2(Service *service, Failure *failure, char *text, uint32_t size,
                             uint8_t type, uint32_t *version, uint32_t mode)
{
    if (plain_call(service, failure, 'V') != OCI_SUCCESS)
        return OCI_ERROR;
    Message *reply = &service->server->reply;
    *version = message_take_u32(reply);
    uint32_t length = message_take_u32(reply);
    if (text)
        (void)snprintf(text, size, "%.*s", (int)length, (const char *)message_take(reply, length));
    return OCI_SUCCESS;
}
