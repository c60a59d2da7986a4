/* config_text.h: changes some settings in the text of a configuration file, in either syntax, and
 * leaves the rest of it alone. Stateless. */
#pragma once
#include "base/buf.h"
#include "base/error.h"
#include "base/json.h"

/* `edits` maps keys to one line of text, or to null to remove them. */
bool config_text_edit(Str text, const json_t *edits, Buf *out, Error *err);
