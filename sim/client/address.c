/* address.c: connect strings. Easy Connect, descriptors and aliases in $TNS_ADMIN/tnsnames.ora are
 * understood. Only the loopback address is ever contacted, and no name is looked up. */
#include "standin.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { DEFAULT_PORT = 1521, DEFAULT_TIMEOUT_MS = 60000, TNSNAMES_MAX = 1 << 16 };

/* Copies text without white space and comments, which mean nothing in a connect string. */
static void squeeze(const char *text, size_t length, char *out, size_t capacity)
{
    size_t used = 0;
    bool comment = false;
    for (size_t i = 0; i < length && used + 1 < capacity; i++) {
        comment = text[i] == '#' || (comment && text[i] != '\n');
        if (!comment && !isspace((unsigned char)text[i]))
            out[used++] = text[i];
    }
    out[used] = '\0';
}

/* Returns the end of the balanced parentheses at `text`, or NULL. */
static const char *skip_group(const char *text)
{
    for (int depth = 0; *text; text++) {
        depth += (*text == '(') - (*text == ')');
        if (depth == 0)
            return text + 1;
    }
    return NULL;
}

static bool find_entry(const char *entries, Address *address)
{
    size_t alias_length = strlen(address->text);
    for (const char *value; (value = strstr(entries, "=(")) != NULL;) {
        const char *end = skip_group(value + 1);
        if (!end)
            return false;
        for (const char *name = entries; name < value; name += strcspn(name, ",=") + 1) {
            if (strcspn(name, ",=") != alias_length ||
                strncasecmp(name, address->text, alias_length) != 0)
                continue;
            squeeze(value + 1, (size_t)(end - value - 1), address->text, sizeof address->text);
            return true;
        }
        entries = end;
    }
    return false;
}

static bool expand_alias(Address *address)
{
    const char *directory = getenv("TNS_ADMIN");
    char path[4096];
    if (!directory)
        return false;
    (void)snprintf(path, sizeof path, "%s/tnsnames.ora", directory);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char *entries = allocate(TNSNAMES_MAX);
    squeeze(entries, fread(entries, 1, TNSNAMES_MAX - 1, file), entries, TNSNAMES_MAX);
    (void)fclose(file);
    bool found = find_entry(entries, address);
    free(entries);
    return found;
}

static const char *after(const char *text, const char *key)
{
    const char *found = strcasestr(text, key);
    return found ? found + strlen(key) : NULL;
}

static bool is_loopback(const char *host, size_t length)
{
    return length == 9 &&
           (strncasecmp(host, "localhost", length) == 0 || strncmp(host, "127.0.0.1", length) == 0);
}

static uint32_t connect_timeout_ms(const char *text)
{
    const char *value = after(text, "(CONNECT_TIMEOUT=");
    if (!value)
        value = after(text, "?CONNECT_TIMEOUT=");
    if (!value)
        return DEFAULT_TIMEOUT_MS;
    char *unit;
    uint32_t amount = (uint32_t)strtoul(value, &unit, 10);
    return strncasecmp(unit, "ms", 2) == 0 ? amount : amount * 1000;
}

int address_resolve(const char *text, size_t length, Address *address, Failure *failure)
{
    squeeze(text, length, address->text, sizeof address->text);
    if (!strpbrk(address->text, "(:/") && !expand_alias(address))
        return fail(failure, 12154, "TNS:could not resolve the connect identifier specified");

    const char *host = address->text, *port;
    size_t host_length;
    if (*host == '(') {
        const char *end = skip_group(host);
        host = after(address->text, "(HOST=");
        if (!end || *end || !host)
            return fail(failure, 12154, "TNS:could not resolve the connect identifier specified");
        host_length = strcspn(host, ")");
        port = after(address->text, "(PORT=");
    } else {
        const char *rest = after(host, "//");
        host = rest ? rest : host;
        host_length = strcspn(host, ":/?");
        port = host[host_length] == ':' ? host + host_length + 1 : NULL;
    }
    if (!is_loopback(host, host_length))
        return fail(failure, 12545, "Connect failed because target host or object does not exist");
    address->port = port ? (uint16_t)strtoul(port, NULL, 10) : DEFAULT_PORT;
    address->timeout_ms = connect_timeout_ms(address->text);
    return OCI_SUCCESS;
}
