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

/* Any bytes, as text. Beyond a few thousand they are cut, and end in an ellipsis. */
void page_text(FILE *page, struct text text);

/* The same for a place with little room. */
void page_label(FILE *page, struct text text);

/* An element that holds only text. `tag` may go on with attributes. */
void page_say(FILE *page, const char *tag, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Says that something was sampled, cut or left out. */
#define page_note(page, ...) page_say((page), "p class='note'", __VA_ARGS__)

void section_begin(FILE *page, const char *id, const char *heading);
void section_end(FILE *page);

/* A key to the styles of a figure; the list has a style, then its meaning, and ends in NULL. */
void page_legend(FILE *page, const char *const *entries);

/* Starts a table, with these headings if any; the list ends in NULL. */
void table_begin(FILE *page, const char *style, const char *const *headings);
void table_end(FILE *page);

/* A cell that is the darker, the nearer `depth` is to 1. */
void table_shaded_cell(FILE *page, double depth, bool is_bad, const char *text);

struct numeral {
    char text[32];
};

/* As 1,234,567. */
struct numeral grouped(int64_t count);

#endif
