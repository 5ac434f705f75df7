/* Changes that keep a text's structure, and so get past parsers that blind changes to bytes would stop at. */
#pragma once

#include "common/base/random.h"

#include <glib.h>

/* Puts a value at the edge of some type in the place of a number. If the text holds JSON, it may instead
 * drop, repeat or replace any part of that. */
void mutate_text(GString *text, Random *random);
