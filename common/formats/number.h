/* Numbers as a table's cells hold them, with either decimal mark. */
#pragma once

/* Of a point and a comma in one number, the later is the decimal mark, and the other groups thousands.
 * `mark` becomes 0 if there is neither. */
bool number_parse(const char *text, double *value, char *mark);

/* Whether a number that has a mark looks like 2,000 or -12.500. */
bool number_may_group_thousands(const char *number);
