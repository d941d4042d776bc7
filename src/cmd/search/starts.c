/* With free ends a tile's best match is known only by its end. This searches again for its start.
 */
#include <stdlib.h>

#include "cmd/search/search.h"
#include "core/memory.h"

enum { STARTS_AT_A_TIME = 1 << 18 };

struct match search_match(const struct search *search, int64_t query, struct hit hit)
{
    const int64_t known =
        search->matching.windows ? shape_length(&search->queries.shape, query) : 1;
    return (struct match){query, .span = {hit.position, hit.position + known}, .cost = hit.cost};
}

static struct stretch stretch_to_end(const struct search *search, const struct series_set *queries,
                                     const struct match *match, int64_t index)
{
    const struct shape *records = search->allotment.records;
    const int64_t last = match->span.end - 1,
                  begin = shape_start(records, shape_find(records, last));
    const int64_t query = match->query - queries->first_id,
                  length = shape_length(&queries->shape, query);
    return (struct stretch){
        query,
        begin + matching_earliest(&search->matching, length, TILE_LENGTHS * length, last - begin),
        {last, last + 1},
        1,
        index};
}

int search_find_starts(const struct search *search, const struct series_set *queries,
                       const struct matches *list, struct error *err)
{
    if (search->matching.windows)
        return 0;
    struct stretch *stretches =
        allocate(min64(list->count, STARTS_AT_A_TIME), sizeof *stretches, "matches", err);
    struct terms *terms = allocate(queries->shape.count, sizeof *terms, "matches", err);
    int rc = stretches && terms ? 0 : ERR_RESOURCE;
    for (int64_t q = 0; q < queries->shape.count && !rc; q++)
        terms[q].ceiling = INFINITY;
    for (int64_t first = 0; first < list->count && !rc; first += STARTS_AT_A_TIME) {
        const struct scan scan = {
            queries, terms, NULL, stretches, min64(STARTS_AT_A_TIME, list->count - first), true};
        for (int64_t i = 0; i < scan.count; i++)
            stretches[i] = stretch_to_end(search, queries, &list->items[first + i], i);
        const struct hit *hits = NULL;
        rc = search->whole.scanner->scan(search->whole.scanner, &scan, &hits, err);
        for (int64_t i = 0; i < scan.count && !rc; i++)
            list->items[first + i].span.begin = hits[i].position;
    }
    free(stretches);
    free(terms);
    return rc;
}
