/* standin.h: the part of Oracle's call interface that ODPI-C uses, forwarded to the simulator.
 * The simulator encodes each column for its define, so this library only copies bytes;
 * orasim/wire.py describes the messages. A connection belongs to one thread at a time, except
 * that OCIBreak may come from any. */
#pragma once
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

enum { OCI_SUCCESS = 0, OCI_ERROR = -1, OCI_NO_DATA = 100, OCI_CONTINUE = -24200 };

enum {
    HANDLE_ENV = 1,
    HANDLE_ERROR = 2,
    HANDLE_SERVICE = 3,
    HANDLE_STATEMENT = 4,
    HANDLE_BIND = 5,
    HANDLE_DEFINE = 6,
    HANDLE_COLUMN = 7,
    HANDLE_SERVER = 8,
    HANDLE_SESSION = 9,
    DESCRIPTOR_PARAMETER = 53,
    DESCRIPTOR_ARRAY = 1000,
    DESCRIPTOR_VALUE = 1001,
};

enum {
    TYPE_ROWID = 104,
    TYPE_CLOB = 112,
    TYPE_BLOB = 113,
    TYPE_TIMESTAMP = 187,
    TYPE_TIMESTAMP_TZ = 188,
    TYPE_INTERVAL_YM = 189,
    TYPE_INTERVAL_DS = 190,
    TYPE_TIMESTAMP_LTZ = 232,
};

/* Starts every handle. An environment heads a ring of its children and frees those left over. */
typedef struct Handle {
    uint32_t type;
    struct Handle *env, *previous, *next;
} Handle;

typedef struct {
    Handle handle;
    int32_t code;
    char text[2048];
} Failure;

/* A growing buffer that is written at its end and read from `position`. */
typedef struct {
    uint8_t *data;
    size_t length, capacity, position;
} Message;

typedef struct {
    Handle handle;
    char user[300], password[1100], edition[140];
    bool in_transaction;
} Session;

typedef struct {
    Handle handle;
    int socket;
    atomic_bool alive;
    pthread_mutex_t write_lock;
    Message request, reply;
    uint32_t timeout_ms, last_cursor;
    uint16_t charset;
    Session *session;
} Server;

typedef struct {
    Handle handle;
    Server *server;
    Session *session;
    uint32_t cache_size;
} Service;

typedef int32_t (*BindCallback)(void *context, void *bind, uint32_t row, uint32_t index,
                                void **data, uint32_t *length, uint8_t *piece, void **indicator);
typedef int32_t (*DefineCallback)(void *context, void *define, uint32_t row, void **data,
                                  uint32_t **length, uint8_t *piece, void **indicator,
                                  uint16_t **code);

/* The caller's arrays behind a bind or a define. */
typedef struct Variable {
    struct Variable *next;
    char name[140];
    uint16_t type;
    uint8_t form;
    uint8_t *data;
    size_t size;
    int16_t *indicators;
    uint32_t *lengths;
    uint16_t *codes;
    void *context;
    BindCallback supply;
    DefineCallback receive;
} Variable;

typedef struct {
    char name[132];
    uint32_t name_length;
    uint16_t type, bytes, characters;
    int16_t precision;
    int8_t scale;
    uint8_t nullable, form;
    Variable define;
} Column;

typedef struct {
    Handle handle;
    Server *server;
    char *text;
    uint32_t length, cursor, column_count, rows_fetched;
    uint16_t kind;
    uint64_t row_count;
    bool open;
    Column *columns;
    Variable *binds;
} Statement;

/* The content of a timestamp descriptor; an interval descriptor holds five int32_t instead. */
typedef struct {
    int16_t year;
    uint8_t month, day, hour, minute, second, unused;
    uint32_t nanosecond;
    int32_t offset_minutes, padding;
} Timestamp;

typedef union {
    Timestamp timestamp;
    int32_t interval[5];
} Temporal;

/* A LOB locator carries its whole value, and a ROWID its text. */
typedef struct {
    Handle handle;
    Message content;
    bool is_text, temporary;
} Locator;

/* handle.c */
void *allocate(size_t size);
void *handle_new(const void *parent, uint32_t type, size_t size);
void handle_free(void *pointer);
int fail(Failure *failure, int code, const char *text);

/* message.c */
uint8_t *message_extend(Message *message, size_t length);
void message_put(Message *message, const void *data, size_t length);
void message_put_u32(Message *message, uint32_t value);
void message_put_text(Message *message, const void *text, size_t length);
const uint8_t *message_take(Message *message, size_t length);
uint32_t message_take_u32(Message *message);

/* address.c: finds the loopback port for a connect string, and the string with any alias
 * replaced. Returns an OCI status. */
typedef struct {
    char text[4096];
    uint16_t port;
    uint32_t timeout_ms;
} Address;
int address_resolve(const char *text, size_t length, Address *address, Failure *failure);

/* connection.c: start a request, fill it, then call (and read server->reply) or only send. */
Message *server_request(Server *server, char operation);
int server_call(Server *server, Failure *failure);
void server_send(Server *server);
void server_clear(Server *server);

/* statement.c */
void statement_clear(Statement *statement);
