/* The public functions that are a command of the program, as it is. */
#include "cmd/commands.h"

#include "api/call.h"

int warpkin_knn(const warpkin_context *context, const char *const *options, warpkin_data *train,
                warpkin_data *test, warpkin_result **result)
{
    const struct request request = {
        &command_knn, AS_TRAIN_AND_TEST, {train, test}, .needed = {"train"}};
    return call_run(context, options, &request, result);
}

int warpkin_classify(const warpkin_context *context, const char *const *options,
                     warpkin_data *train, warpkin_data *test, warpkin_result **result)
{
    const struct request request = {
        &command_classify, AS_TRAIN_AND_TEST, {train, test}, .needed = {"train"}};
    return call_run(context, options, &request, result);
}

int warpkin_regress(const warpkin_context *context, const char *const *options, warpkin_data *train,
                    warpkin_data *test, warpkin_result **result)
{
    const struct request request = {
        &command_regress, AS_TRAIN_AND_TEST, {train, test}, .needed = {"train"}};
    return call_run(context, options, &request, result);
}

int warpkin_search(const warpkin_context *context, const char *const *options,
                   warpkin_data *subject, warpkin_data *queries, warpkin_result **result)
{
    const struct request request = {&command_search,
                                    AS_SUBJECT_AND_QUERY,
                                    {subject, queries},
                                    .needed = {"subject", "queries"}};
    return call_run(context, options, &request, result);
}

int warpkin_profile(const warpkin_context *context, const char *const *options,
                    warpkin_data *signal, warpkin_result **result)
{
    const struct request request = {&command_profile, AS_OPERANDS, {signal}, .needed = {"signal"}};
    return call_run(context, options, &request, result);
}

int warpkin_join(const warpkin_context *context, const char *const *options, warpkin_data *a,
                 warpkin_data *b, warpkin_result **result)
{
    const struct request request = {&command_join, AS_OPERANDS, {a, b}, .needed = {"a"}};
    return call_run(context, options, &request, result);
}

int warpkin_average(const warpkin_context *context, const char *const *options, warpkin_data *data,
                    warpkin_data *init, warpkin_result **result)
{
    const struct request request = {
        &command_average, AS_OPERAND_AND_INIT, {data, init}, .needed = {"data"}};
    return call_run(context, options, &request, result);
}

int warpkin_cluster(const warpkin_context *context, const char *const *options, warpkin_data *data,
                    warpkin_data *init, warpkin_result **result)
{
    const struct request request = {
        &command_cluster, AS_OPERAND_AND_INIT, {data, init}, .needed = {"data"}};
    return call_run(context, options, &request, result);
}

int warpkin_read(const warpkin_context *context, const char *const *options, warpkin_data *data,
                 warpkin_result **result)
{
    const struct request request = {&command_convert, AS_OPERANDS, {data}, .needed = {"data"}};
    return call_run(context, options, &request, result);
}
