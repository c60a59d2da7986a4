/* statement.c: prepare, bind, execute, define and fetch. */
#include "standin.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { KIND_SELECT = 1, KIND_OTHER = 99, ERROR_TRUNCATED = 1406, PIECE_FIRST = 1, PIECE_NEXT = 2 };

static const char *skip_to_keyword(const char *text)
{
    for (;;) {
        text += strspn(text, " \t\r\n(");
        if (strncmp(text, "--", 2) == 0)
            text += strcspn(text, "\n");
        else if (strncmp(text, "/*", 2) == 0 && strstr(text, "*/"))
            text = strstr(text, "*/") + 2;
        else
            return text;
    }
}

static uint16_t statement_kind(const char *text)
{
    static const struct {
        const char *word;
        uint16_t kind;
    } kinds[] = {{"SELECT", 1},  {"WITH", 1},  {"UPDATE", 2}, {"DELETE", 3},   {"INSERT", 4},
                 {"CREATE", 5},  {"DROP", 6},  {"ALTER", 7},  {"BEGIN", 8},    {"DECLARE", 9},
                 {"COMMIT", 21}, {"CALL", 10}, {"MERGE", 16}, {"ROLLBACK", 17}};
    text = skip_to_keyword(text);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        size_t length = strlen(kinds[i].word);
        if (strncasecmp(text, kinds[i].word, length) == 0 && !isalnum((unsigned char)text[length]))
            return kinds[i].kind;
    }
    return KIND_OTHER;
}

EXPORT int OCIStmtPrepare2(Service *service, Statement **out, Failure *failure, const char *text,
                           uint32_t length, const char *key, uint32_t key_length, uint32_t language,
                           uint32_t mode)
{
    if (length == 0)
        return fail(failure, 24373, "invalid length specified for statement");
    Statement *statement = handle_new(service, HANDLE_STATEMENT, sizeof *statement);
    statement->server = service->server;
    statement->cursor = ++service->server->last_cursor;
    statement->text = memcpy(allocate((size_t)length + 1), text, length);
    statement->length = length;
    statement->kind = statement_kind(statement->text);
    *out = statement;
    return OCI_SUCCESS;
}

void statement_clear(Statement *statement)
{
    for (Variable *bind = statement->binds, *next; bind; bind = next) {
        next = bind->next;
        free(bind);
    }
    free(statement->columns);
    free(statement->text);
}

EXPORT int OCIStmtRelease(Statement *statement, Failure *failure, const char *key,
                          uint32_t key_length, uint32_t mode)
{
    if (statement->open && statement->server->alive) {
        message_put_u32(server_request(statement->server, 'X'), statement->cursor);
        server_send(statement->server);
    }
    handle_free(statement);
    return OCI_SUCCESS;
}

static void attach(Variable *variable, void *data, size_t size, uint16_t type, int16_t *indicators,
                   uint32_t *lengths, uint16_t *codes)
{
    variable->data = data;
    variable->size = size;
    variable->type = type;
    variable->form = 1;
    variable->indicators = indicators;
    variable->lengths = lengths;
    variable->codes = codes;
    variable->supply = NULL;
    variable->receive = NULL;
}

EXPORT int OCIBindByName2(Statement *statement, Variable **out, Failure *failure, const char *name,
                          int32_t name_length, void *data, int64_t size, uint16_t type,
                          int16_t *indicators, uint32_t *lengths, uint16_t *codes,
                          uint32_t array_capacity, const uint32_t *array_length, uint32_t mode)
{
    char wanted[sizeof(*out)->name];
    (void)snprintf(wanted, sizeof wanted, "%.*s", name_length, name);
    Variable **link = &statement->binds;
    while (*link && strcasecmp((*link)->name, wanted) != 0)
        link = &(*link)->next;
    if (!*link) {
        *link = allocate(sizeof **link);
        memcpy((*link)->name, wanted, strlen(wanted));
    }
    attach(*link, data, (size_t)size, type, indicators, lengths, codes);
    *out = *link;
    return OCI_SUCCESS;
}

EXPORT int OCIBindByPos2(Statement *statement, Variable **out, Failure *failure, uint32_t position,
                         void *data, int64_t size, uint16_t type, int16_t *indicators,
                         uint32_t *lengths, uint16_t *codes, uint32_t array_capacity,
                         const uint32_t *array_length, uint32_t mode)
{
    char name[16];
    int length = snprintf(name, sizeof name, "#%u", position);
    return OCIBindByName2(statement, out, failure, name, length, data, size, type, indicators,
                          lengths, codes, array_capacity, array_length, mode);
}

EXPORT int OCIBindDynamic(Variable *bind, Failure *failure, void *context, BindCallback supply,
                          void *out_context, void *out_callback)
{
    bind->context = context;
    bind->supply = supply;
    return OCI_SUCCESS;
}

EXPORT int OCIDefineByPos2(Statement *statement, Variable **out, Failure *failure,
                           uint32_t position, void *data, uint64_t size, uint16_t type,
                           int16_t *indicators, uint32_t *lengths, uint16_t *codes, uint32_t mode)
{
    if (position == 0 || position > statement->column_count)
        return fail(failure, 1007, "variable not in select list");
    *out = &statement->columns[position - 1].define;
    attach(*out, data, size, type, indicators, lengths, codes);
    return OCI_SUCCESS;
}

EXPORT int OCIDefineDynamic(Variable *define, Failure *failure, void *context,
                            DefineCallback receive)
{
    define->context = context;
    define->receive = receive;
    return OCI_SUCCESS;
}

EXPORT int OCIParamGet(Statement *statement, uint32_t type, Failure *failure, Column **out,
                       uint32_t position)
{
    if (position == 0 || position > statement->column_count)
        return fail(failure, 24334, "no descriptor for this position");
    *out = &statement->columns[position - 1];
    return OCI_SUCCESS;
}

static bool is_temporal(uint16_t type)
{
    return (type >= TYPE_TIMESTAMP && type <= TYPE_INTERVAL_DS) || type == TYPE_TIMESTAMP_LTZ;
}

static bool is_locator(uint16_t type)
{
    return type == TYPE_ROWID || type == TYPE_CLOB || type == TYPE_BLOB;
}

static void *descriptor_at(const Variable *variable, uint32_t row)
{
    return ((void **)(void *)variable->data)[row];
}

static void put_bind_value(Message *request, Variable *bind, uint32_t row)
{
    void *data = NULL, *indicator = NULL;
    uint32_t length = 0;
    uint8_t piece = 0;
    if (bind->supply) {
        bind->supply(bind->context, bind, row, 0, &data, &length, &piece, &indicator);
    } else {
        data = bind->data + row * bind->size;
        length = bind->lengths ? bind->lengths[row] : (uint32_t)bind->size;
        indicator = &bind->indicators[row];
    }
    if (*(int16_t *)indicator == -1) {
        message_put_u32(request, UINT32_MAX);
    } else if (is_temporal(bind->type)) {
        message_put_text(request, descriptor_at(bind, row), sizeof(Temporal));
    } else if (is_locator(bind->type)) {
        const Locator *locator = descriptor_at(bind, row);
        message_put_text(request, locator->content.data, locator->content.length);
    } else {
        message_put_text(request, data, length);
    }
}

static void store_fixed(Variable *variable, Message *reply, uint32_t rows, size_t width)
{
    const uint8_t *data = message_take(reply, rows * width);
    if (is_temporal(variable->type)) {
        for (uint32_t row = 0; row < rows; row++)
            memcpy(descriptor_at(variable, row), data + row * width, sizeof(Temporal));
    } else {
        memcpy(variable->data, data, rows * width);
    }
}

/* Even a NULL takes one callback, which is where its indicator is learned. */
static void store_pieces(Variable *define, uint32_t row, const uint8_t *data, uint32_t length,
                         int16_t indicator)
{
    uint8_t piece = PIECE_FIRST;
    do {
        void *buffer, *indicator_out;
        uint32_t *room;
        uint16_t *code;
        if (define->receive(define->context, define, row, &buffer, &room, &piece, &indicator_out,
                            &code) != OCI_CONTINUE)
            abort();
        *room = length < *room ? length : *room;
        memcpy(buffer, data, *room);
        *(int16_t *)indicator_out = indicator;
        data += *room;
        length -= *room;
        piece = PIECE_NEXT;
    } while (length > 0);
}

static void store_bytes(Variable *variable, uint32_t row, const uint8_t *data, uint32_t length)
{
    bool fits = length <= variable->size;
    length = fits ? length : (uint32_t)variable->size;
    memcpy(variable->data + row * variable->size, data, length);
    if (variable->lengths)
        variable->lengths[row] = length;
    if (variable->codes)
        variable->codes[row] = fits ? 0 : ERROR_TRUNCATED;
}

static void store_column(Variable *variable, Message *reply, uint32_t rows)
{
    uint32_t width = message_take_u32(reply);
    const uint8_t *indicators = message_take(reply, rows * sizeof(int16_t));
    if (variable->indicators)
        memcpy(variable->indicators, indicators, rows * sizeof(int16_t));
    if (width > 0) {
        store_fixed(variable, reply, rows, width);
        return;
    }
    const uint8_t *lengths = message_take(reply, rows * sizeof(uint32_t));
    const uint8_t *data = message_take(reply, message_take_u32(reply));
    for (uint32_t row = 0, length; row < rows; row++, data += length) {
        memcpy(&length, lengths + row * sizeof length, sizeof length);
        if (variable->receive) {
            store_pieces(variable, row, data, length, indicators[row * sizeof(int16_t)] ? -1 : 0);
        } else if (is_locator(variable->type)) {
            Locator *locator = descriptor_at(variable, row);
            locator->content.length = 0;
            locator->is_text = variable->type == TYPE_CLOB;
            message_put(&locator->content, data, length);
        } else if (variable->data) {
            store_bytes(variable, row, data, length);
        }
    }
}

static void read_description(Statement *statement, Message *reply)
{
    uint32_t count = message_take_u32(reply);
    /* Defines outlive a new execution, as long as the select list keeps its length. */
    if (count != statement->column_count) {
        free(statement->columns);
        statement->columns = allocate(count * sizeof(Column));
        statement->column_count = count;
    }
    for (uint32_t i = 0; i < count; i++) {
        Column *column = &statement->columns[i];
        uint32_t length = message_take_u32(reply);
        column->name_length = length < sizeof column->name ? length : sizeof column->name;
        memcpy(column->name, message_take(reply, length), column->name_length);
        column->type = (uint16_t)message_take_u32(reply);
        column->bytes = (uint16_t)message_take_u32(reply);
        column->characters = (uint16_t)message_take_u32(reply);
        column->precision = (int16_t)message_take_u32(reply);
        column->scale = (int8_t)message_take_u32(reply);
        column->form = (uint8_t)message_take_u32(reply);
        column->nullable = 1;
    }
}

EXPORT int OCIStmtExecute(Service *service, Statement *statement, Failure *failure,
                          uint32_t iterations, uint32_t first_row, const void *snapshot_in,
                          void *snapshot_out, uint32_t mode)
{
    Server *server = service->server;
    uint32_t rows = iterations ? iterations : 1;
    Message *request = server_request(server, 'E');
    message_put_u32(request, statement->cursor);
    message_put_text(request, statement->text, statement->length);
    message_put_u32(request, mode);
    message_put_u32(request, rows);
    for (Variable *bind = statement->binds; bind; bind = bind->next) {
        message_put_text(request, bind->name, strlen(bind->name));
        message_put_u32(request, bind->type);
        message_put_u32(request, bind->form);
        for (uint32_t row = 0; row < rows; row++)
            put_bind_value(request, bind, row);
    }
    statement->row_count = statement->rows_fetched = 0;
    statement->open = statement->kind == KIND_SELECT;
    if (server_call(server, failure) != OCI_SUCCESS)
        return OCI_ERROR;
    statement->row_count = message_take_u32(&server->reply);
    read_description(statement, &server->reply);
    for (Variable *bind = statement->binds; bind; bind = bind->next) {
        if (message_take_u32(&server->reply))
            store_column(bind, &server->reply, 1);
    }
    return OCI_SUCCESS;
}

EXPORT int OCIStmtFetch2(Statement *statement, Failure *failure, uint32_t wanted,
                         uint16_t orientation, int32_t offset, uint32_t mode)
{
    Server *server = statement->server;
    Message *request = server_request(server, 'F');
    message_put_u32(request, statement->cursor);
    message_put_u32(request, wanted);
    for (uint32_t i = 0; i < statement->column_count; i++)
        message_put_u32(request, statement->columns[i].define.type);
    statement->rows_fetched = 0;
    if (server_call(server, failure) != OCI_SUCCESS)
        return OCI_ERROR;
    uint32_t rows = message_take_u32(&server->reply);
    for (uint32_t i = 0; rows > 0 && i < statement->column_count; i++)
        store_column(&statement->columns[i].define, &server->reply, rows);
    statement->rows_fetched = rows;
    statement->row_count += rows;
    statement->open = rows == wanted;
    return statement->open ? OCI_SUCCESS : OCI_NO_DATA;
}
