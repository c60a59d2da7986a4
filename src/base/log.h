/* log.h: the log, on standard error, as text or JSON lines. Row values and passwords stay out of it
 * unless log_sensitive() allows them. Safe on any thread. */
#pragma once
#include "base/buf.h"
#include "base/error.h"

typedef enum LogLevel { LOG_DEBUG, LOG_INFO, LOG_WARN, LOG_ERROR } LogLevel;

void log_configure(LogLevel least, bool json, bool sensitive);
bool log_sensitive(void);

void log_write(LogLevel level, const char *format, ...) PRINTF_LIKE(2, 3);
#define log_debug(...) log_write(LOG_DEBUG, __VA_ARGS__)
#define log_info(...) log_write(LOG_INFO, __VA_ARGS__)
#define log_warn(...) log_write(LOG_WARN, __VA_ARGS__)

/* Logs an error's code, cause and remedy. */
void log_error(LogLevel level, const Error *err);

/* Keeps a line of progress under the log, on a terminal. NULL takes it away. */
void log_set_footer(const char *text);

/* Appends the newest lines of the log, oldest first, each ending in a newline. */
void log_recent(Buf *out);
