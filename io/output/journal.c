/* A row is eight bytes for each cell: a number, or the size of a text. Its texts follow,
 * terminated. */
#include "io/output/journal.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/stop.h"

static const char PART[] = "rows";

static int hold(struct journal *self, const void *bytes, int64_t size, struct error *err)
{
    if (self->size + size > self->capacity) {
        char *held = grow(self->held, &self->capacity, self->size + size, 1, "a checkpoint", err);
        if (!held)
            return ERR_RESOURCE;
        self->held = held;
    }
    if (bytes)
        memcpy(self->held + self->size, bytes, (size_t)size);
    self->size += size;
    return 0;
}

static int read_text(struct journal *self, struct vault *vault, int64_t size, struct error *err)
{
    if (size < 1 || size > vault_unread(vault, PART))
        return fail(err, ERR_INPUT,
                    "the checkpoint's rows do not fit this table; use another folder");
    int rc = hold(self, NULL, size, err);
    rc = rc ? rc : vault_read(vault, PART, self->held + self->size - size, size, err);
    if (!rc)
        self->held[self->size - 1] = '\0';
    return rc;
}

static int replay_row(struct result *result, struct vault *vault, struct error *err)
{
    struct journal *self = &result->journal;
    union cell cells[MAX_COLUMNS] = {0};
    int rc = vault_read(vault, PART, cells, result->column_count * (int64_t)sizeof *cells, err);
    for (int i = 0; i < result->column_count && !rc; i++)
        rc = result->columns[i].type >= COLUMN_TEXT ? read_text(self, vault, cells[i].integer, err)
                                                    : 0;
    for (int i = result->column_count - 1; i >= 0 && !rc; i--) {
        if (result->columns[i].type >= COLUMN_TEXT) {
            self->size -= cells[i].integer;
            cells[i].text = self->held + self->size;
        }
    }
    return rc ? rc : result->writer->add_row(result, cells, err);
}

int journal_play(struct result *result, struct error *err)
{
    struct vault *vault = result->journal.vault;
    int rc = journal_flush(result, err);
    rc = rc ? rc : vault_rewind(vault, PART, err);
    for (int64_t rows = 0; !rc && result->column_count > 0 && vault_unread(vault, PART) > 0; rows++)
        if (!(rc = stop_check(rows, err)))
            rc = replay_row(result, vault, err);
    return rc;
}

int journal_flush(struct result *result, struct error *err)
{
    if (!result || result->journal.size == 0)
        return 0;
    const int64_t size = result->journal.size;
    result->journal.size = 0;
    return vault_append(result->journal.vault, PART, result->journal.held, size, err);
}

int journal_add_row(struct result *result, const union cell *cells, struct error *err)
{
    struct journal *self = &result->journal;
    union cell numbers[MAX_COLUMNS];
    for (int i = 0; i < result->column_count; i++)
        numbers[i] = result->columns[i].type >= COLUMN_TEXT
                         ? (union cell){.integer = (int64_t)strlen(cells[i].text) + 1}
                         : cells[i];
    int rc = hold(self, numbers, result->column_count * (int64_t)sizeof *numbers, err);
    for (int i = 0; i < result->column_count && !rc; i++)
        rc = result->columns[i].type >= COLUMN_TEXT
                 ? hold(self, cells[i].text, (int64_t)strlen(cells[i].text) + 1, err)
                 : 0;
    return rc || self->size < MIB ? rc : journal_flush(result, err);
}
