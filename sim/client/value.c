/* value.c: numbers, timestamps, intervals, ROWIDs and LOB locators. */
#include "standin.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NUMBER_DIGITS = 20, NUMBER_SIGNED = 2, LOB_CLOB = 2 };

/* The value is the sum of digits[i] * 100^(exponent - i). */
typedef struct {
    bool negative;
    int exponent, count;
    uint8_t digits[NUMBER_DIGITS + 1];
} Number;

static Number number_unpack(const uint8_t *bytes)
{
    Number number = {.negative = bytes[1] < 0x80, .count = bytes[0] - 1};
    number.exponent = number.negative ? 62 - bytes[1] : bytes[1] - 193;
    if (number.negative && bytes[bytes[0]] == 102)
        number.count--;
    for (int i = 0; i < number.count; i++)
        number.digits[i] = (uint8_t)(number.negative ? 101 - bytes[2 + i] : bytes[2 + i] - 1);
    return number;
}

/* Packs magnitude * 100^scale. */
static void number_pack(bool negative, uint64_t magnitude, int scale, uint8_t *bytes)
{
    uint8_t reversed[NUMBER_DIGITS];
    int count = 0;
    for (; magnitude > 0 && magnitude % 100 == 0; magnitude /= 100)
        scale++;
    for (; magnitude > 0; magnitude /= 100)
        reversed[count++] = (uint8_t)(magnitude % 100);
    int exponent = scale + count - 1;
    bytes[0] = (uint8_t)(count + 1);
    bytes[1] = (uint8_t)(count == 0 ? 0x80 : negative ? 62 - exponent : 193 + exponent);
    for (int i = 0; i < count; i++)
        bytes[1 + count - i] = (uint8_t)(negative ? 101 - reversed[i] : reversed[i] + 1);
    if (negative && count > 0)
        bytes[++bytes[0]] = 102;
}

EXPORT int OCINumberToInt(Failure *failure, const uint8_t *bytes, unsigned size, unsigned sign,
                          void *out)
{
    Number number = number_unpack(bytes);
    uint64_t value = 0;
    bool overflow = size != sizeof value;
    for (int i = 0; i <= number.exponent && number.count > 0; i++) {
        overflow |= __builtin_mul_overflow(value, 100U, &value);
        overflow |= __builtin_add_overflow(value, i < number.count ? number.digits[i] : 0, &value);
    }
    if (sign == NUMBER_SIGNED ? value > (uint64_t)INT64_MAX + number.negative : number.negative)
        overflow = true;
    if (overflow)
        return fail(failure, 22053, "overflow error");
    value = number.negative ? 0 - value : value;
    memcpy(out, &value, sizeof value);
    return OCI_SUCCESS;
}

EXPORT int OCINumberFromInt(Failure *failure, const uint64_t *value, unsigned size, unsigned sign,
                            uint8_t *bytes)
{
    bool negative = sign == NUMBER_SIGNED && *value > INT64_MAX;
    number_pack(negative, negative ? 0 - *value : *value, 0, bytes);
    return OCI_SUCCESS;
}

EXPORT int OCINumberToReal(Failure *failure, const uint8_t *bytes, unsigned size, double *out)
{
    Number number = number_unpack(bytes);
    char text[64] = "0";
    int used = 1;
    for (int i = 0; i < number.count; i++) {
        text[used++] = (char)('0' + number.digits[i] / 10);
        text[used++] = (char)('0' + number.digits[i] % 10);
    }
    (void)snprintf(text + used, sizeof text - (size_t)used, "e%d",
                   2 * (number.exponent - number.count + 1));
    *out = (number.negative ? -1 : 1) * strtod(text, NULL);
    return OCI_SUCCESS;
}

EXPORT int OCINumberFromReal(Failure *failure, const double *value, unsigned size, uint8_t *bytes)
{
    if (!isfinite(*value) || fabs(*value) >= 1e126)
        return fail(failure, 22053, "overflow error");
    char text[40], *end;
    (void)snprintf(text, sizeof text, "%.14e", fabs(*value) < 1e-129 ? 0 : fabs(*value));
    text[1] = text[0]; /* over the decimal point, leaving 15 digits in a row */
    uint64_t magnitude = strtoull(text + 1, &end, 10);
    int exponent = (int)strtol(end + 1, NULL, 10) - 14;
    if (exponent % 2 != 0) {
        magnitude *= 10;
        exponent--;
    }
    number_pack(*value < 0, magnitude, exponent / 2, bytes);
    return OCI_SUCCESS;
}

EXPORT int OCIDateTimeConstruct(void *env, Failure *failure, Timestamp *out, int16_t year,
                                uint8_t month, uint8_t day, uint8_t hour, uint8_t minute,
                                uint8_t second, uint32_t nanosecond, const char *zone,
                                size_t zone_length)
{
    int offset = 0;
    if (zone_length == strlen("+00:00")) {
        offset = (int)(strtol(zone + 1, NULL, 10) * 60 + strtol(zone + 4, NULL, 10));
        offset = zone[0] == '-' ? -offset : offset;
    }
    *out = (Timestamp){year, month, day, hour, minute, second, 0, nanosecond, offset, 0};
    return OCI_SUCCESS;
}

EXPORT int OCIDateTimeGetDate(void *env, Failure *failure, const Timestamp *value, int16_t *year,
                              uint8_t *month, uint8_t *day)
{
    *year = value->year;
    *month = value->month;
    *day = value->day;
    return OCI_SUCCESS;
}

EXPORT int OCIDateTimeGetTime(void *env, Failure *failure, const Timestamp *value, uint8_t *hour,
                              uint8_t *minute, uint8_t *second, uint32_t *nanosecond)
{
    *hour = value->hour;
    *minute = value->minute;
    *second = value->second;
    *nanosecond = value->nanosecond;
    return OCI_SUCCESS;
}

EXPORT int OCIDateTimeGetTimeZoneOffset(void *env, Failure *failure, const Timestamp *value,
                                        int8_t *hours, int8_t *minutes)
{
    *hours = (int8_t)(value->offset_minutes / 60);
    *minutes = (int8_t)(value->offset_minutes % 60);
    return OCI_SUCCESS;
}

EXPORT int OCIIntervalGetDaySecond(void *env, Failure *failure, int32_t *days, int32_t *hours,
                                   int32_t *minutes, int32_t *seconds, int32_t *nanoseconds,
                                   const Temporal *value)
{
    *days = value->interval[0];
    *hours = value->interval[1];
    *minutes = value->interval[2];
    *seconds = value->interval[3];
    *nanoseconds = value->interval[4];
    return OCI_SUCCESS;
}

EXPORT int OCIIntervalSetDaySecond(void *env, Failure *failure, int32_t days, int32_t hours,
                                   int32_t minutes, int32_t seconds, int32_t nanoseconds,
                                   Temporal *out)
{
    *out = (Temporal){.interval = {days, hours, minutes, seconds, nanoseconds}};
    return OCI_SUCCESS;
}

EXPORT int OCIIntervalGetYearMonth(void *env, Failure *failure, int32_t *years, int32_t *months,
                                   const Temporal *value)
{
    *years = value->interval[0];
    *months = value->interval[1];
    return OCI_SUCCESS;
}

EXPORT int OCIIntervalSetYearMonth(void *env, Failure *failure, int32_t years, int32_t months,
                                   Temporal *out)
{
    *out = (Temporal){.interval = {years, months}};
    return OCI_SUCCESS;
}

EXPORT int OCIRowidToChar(const Locator *rowid, char *text, uint16_t *length, Failure *failure)
{
    bool fits = rowid->content.length <= *length;
    *length = (uint16_t)rowid->content.length;
    if (!fits)
        return fail(failure, 1405, "fetched column value is NULL");
    if (*length > 0)
        memcpy(text, rowid->content.data, *length);
    return OCI_SUCCESS;
}

/* Steps over at most `limit` characters (bytes, in a BLOB) that end within `end`. */
static uint64_t lob_advance(const Locator *lob, size_t *position, uint64_t limit, size_t end)
{
    uint64_t count = 0;
    for (; count < limit && *position < lob->content.length; count++) {
        size_t next = *position + 1;
        while (lob->is_text && next < lob->content.length && lob->content.data[next] >> 6 == 2)
            next++;
        if (next > end)
            break;
        *position = next;
    }
    return count;
}

EXPORT int OCILobGetLength2(void *service, Failure *failure, const Locator *lob, uint64_t *length)
{
    size_t position = 0;
    *length = lob_advance(lob, &position, UINT64_MAX, SIZE_MAX);
    return OCI_SUCCESS;
}

EXPORT int OCILobRead2(void *service, Failure *failure, const Locator *lob, uint64_t *bytes,
                       uint64_t *characters, uint64_t offset, void *out, uint64_t room,
                       uint8_t piece, void *context, void *callback, uint16_t charset, uint8_t form)
{
    size_t start = 0;
    lob_advance(lob, &start, offset - 1, SIZE_MAX);
    size_t end = start;
    uint64_t count = lob_advance(lob, &end, lob->is_text ? *characters : *bytes, start + room);
    *characters = lob->is_text ? count : 0;
    *bytes = end - start;
    if (end > start)
        memcpy(out, lob->content.data + start, end - start);
    return OCI_SUCCESS;
}

EXPORT int OCILobWrite2(void *service, Failure *failure, Locator *lob, const uint64_t *bytes,
                        const uint64_t *characters, uint64_t offset, const void *data,
                        uint64_t length, uint8_t piece, void *context, void *callback,
                        uint16_t charset, uint8_t form)
{
    size_t position = 0;
    if (!lob->temporary || lob_advance(lob, &position, UINT64_MAX, SIZE_MAX) != offset - 1)
        return fail(failure, 3001, "unimplemented feature: only appending to a temporary LOB");
    message_put(&lob->content, data, length);
    return OCI_SUCCESS;
}

EXPORT int OCILobTrim2(void *service, Failure *failure, Locator *lob, uint64_t length)
{
    size_t end = 0;
    if (!lob->temporary)
        return fail(failure, 3001, "unimplemented feature: only trimming a temporary LOB");
    lob_advance(lob, &end, length, SIZE_MAX);
    lob->content.length = end;
    return OCI_SUCCESS;
}

EXPORT int OCILobCreateTemporary(void *service, Failure *failure, Locator *lob, uint16_t charset,
                                 uint8_t form, uint8_t type, int cache, uint16_t duration)
{
    lob->temporary = true;
    lob->is_text = type == LOB_CLOB;
    lob->content.length = 0;
    return OCI_SUCCESS;
}

EXPORT int OCILobIsTemporary(void *env, Failure *failure, const Locator *lob, int *temporary)
{
    *temporary = lob->temporary;
    return OCI_SUCCESS;
}

EXPORT int OCILobFreeTemporary(void *service, Failure *failure, Locator *lob)
{
    lob->temporary = false;
    return OCI_SUCCESS;
}

EXPORT int OCILobGetChunkSize(void *service, Failure *failure, const Locator *lob, uint32_t *size)
{
    *size = 8132;
    return OCI_SUCCESS;
}
