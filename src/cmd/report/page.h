/* page.h - the HTML of a report. It is also well-formed XML.
 *
 * Whatever comes from a file goes through page_text, page_label or page_say. A stream remembers a
 * failed write, so the page is checked once, at its end. */
#ifndef CMD_REPORT_PAGE_H
#define CMD_REPORT_PAGE_H
#include <stdint.h>
#include <stdio.h>

#include "core/text.h"

void page_begin(FILE *page, const char *kind, const char *file);
void page_end(FILE *page);

/* Writes any bytes as escaped UTF-8. More than 4,000 are cut, and end in an ellipsis. */
void page_text(FILE *page, struct text text);

/* Like page_text, but cuts at 60 bytes, for headings and table cells. */
void page_label(FILE *page, struct text text);

/* Writes an element that holds only text. `tag` may include attributes, as in "p class='note'". */
void page_say(FILE *page, const char *tag, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Says that something was sampled, cut or left out. */
#define page_note(page, ...) page_say((page), "p class='note'", __VA_ARGS__)

void section_begin(FILE *page, const char *id, const char *heading);
void section_end(FILE *page);

/* Writes a figure's legend. `entries` holds pairs of a CSS class and its meaning, and ends in
 * NULL. */
void page_legend(FILE *page, const char *const *entries);

/* Starts a table, with these headings if any; the list ends in NULL. */
void table_begin(FILE *page, const char *style, const char *const *headings);
void table_end(FILE *page);

/* Writes a cell shaded by `depth`, from 0 (light) to 1 (dark): in red if `is_bad`, else in blue. */
void table_shaded_cell(FILE *page, double depth, bool is_bad, const char *text);

/* Writes a cell with a bar, whose length is `share`, from 0 to 1, of the longest. */
void table_bar_cell(FILE *page, double share);

struct numeral {
    char text[32];
};

/* Formats a count with thousands separators, as in 1,234,567. */
struct numeral grouped(int64_t count);

#endif
