#include "kernels/cuda/feed/signal.cuh"

#include <new>

#include "kernels/cuda/feed/signal_kernels.cuh"
#include "kernels/cuda/search/scan_job.cuh"

namespace
{

template <class T>
struct Signal : GpuSignal {
    HeldSignal<T> signal = {};
    FeedRoute route = {};
    DeviceBuffer scalings;

    int send_scalings(const scaling *each, error *err)
    {
        const int64_t bytes = signal.channels * int64_t(sizeof *each);
        TRY(scalings.reserve(bytes, err));
        return copy_in(scalings.as<void>(), each, bytes, route.stream, err);
    }

    int add_up(const BlockTally *blocks, int64_t count, int64_t blocks_in_slot,
               channel_tally *tallies, error *err) const
    {
        for (int64_t i = 0; i < count; i++) {
            const BlockTally &block = blocks[i];
            channel_tally &tally = tallies[i / blocks_in_slot % signal.channels];
            if (block.non_finite > 0)
                return fail(err, ERR_INPUT, "has a sample that is not finite");
            tally.extremes = extremes_join(tally.extremes, {block.least, block.greatest});
            tally.checksum += block.checksum;
            channel_tally_add(&tally, block.sum, block.squares);
        }
        return 0;
    }

    int take_feed(const feed &source, signal_work work, channel_tally *tallies, error *err)
    {
        const int64_t blocks_in_slot = ceil_div(source.most_samples, PART_ALIGNMENT) + 1;
        const int64_t in_slot = signal.channels * blocks_in_slot;
        const int64_t bytes = source.count * in_slot * int64_t(sizeof(BlockTally));
        DeviceBuffer blocks;
        Buffer<Place::host> fetched;
        TRY(blocks.reserve(bytes, err));
        TRY(fetched.reserve(bytes, err));
        TRY(send_scalings(work.scalings, err));
        work.scalings = scalings.as<scaling>();
        const auto prepare = [&](const Slab &slab) {
            return launch(take_blocks<T>, ceil_div(slab.count * in_slot, FEED_THREADS),
                          FEED_THREADS, route.stream,
                          TakeJob<T>{slab, blocks_in_slot, work, signal, blocks.as<BlockTally>()},
                          err);
        };
        TRY(for_each_slab(source, route, prepare, err));
        TRY(copy_out(fetched.as<void>(), blocks.as<void>(), bytes, route.stream, err));
        TRY(route.finish(err));
        return add_up(fetched.as<BlockTally>(), source.count * in_slot, blocks_in_slot, tallies,
                      err);
    }

    int rescale_all(const scaling *each, error *err)
    {
        TRY(send_scalings(each, err));
        TRY(launch(rescale_signal<T>, route.filling_blocks(), FEED_THREADS, route.stream,
                   RescaleJob<T>{signal, scalings.as<scaling>()}, err));
        return route.finish(err);
    }

    int mark(const copy_probes &probes, bool *marks, error *err) const
    {
        const int64_t bytes = probes.count * int64_t(sizeof(copy_probe));
        const int64_t regions = ceil_div(range_size(signal.held), COPY_REGION);
        if (bytes == 0 || regions == 0)
            return 0;
        DeviceBuffer table, marked;
        TRY(table.reserve(bytes, err));
        TRY(marked.reserve(regions, err));
        TRY(copy_in(table.as<void>(), probes.items, bytes, route.stream, err));
        TRY(clear(marked.as<void>(), regions, route.stream, err));
        for (int64_t first = 0, end = 0; first < probes.count; first = end) {
            const copy_probe &head = probes.items[first];
            while (end < min64(probes.count, first + INT32_MAX / 2) &&
                   probes.items[end].channel == head.channel && probes.items[end].bits == head.bits)
                end++;
            TRY(launch(::mark_copies<T>, route.filling_blocks(), FEED_THREADS, route.stream,
                       MarkJob<T>{signal, table.as<copy_probe>() + first, int(end - first),
                                  probes.tolerance, marked.as<bool>()},
                       err));
        }
        TRY(copy_out(marks, marked.as<void>(), regions, route.stream, err));
        return route.finish(err);
    }

    static Signal &of(device_signal *base) { return *static_cast<Signal *>(base); }

    int open(const recording &sizes, error *err)
    {
        take = [](device_signal *base, const feed *source, const signal_work *work,
                  channel_tally *tallies, error *cause) {
            return source->count ? of(base).take_feed(*source, *work, tallies, cause) : 0;
        };
        rescale = [](device_signal *base, const scaling *each, error *cause) {
            return of(base).rescale_all(each, cause);
        };
        mark_copies = [](device_signal *base, const copy_probes *probes, bool *marks,
                         error *cause) { return of(base).mark(*probes, marks, cause); };
        close = [](device_signal *base) { delete &of(base); };
        const int64_t bytes = subject_values(sizes) * int64_t(sizeof(T));
        TRY(values.reserve(max64(bytes, 1), err));
        signal = {values.as<T>(), sizes.channels, aligned_length(range_size(sizes.held)),
                  sizes.held};
        return clear(signal.values, bytes, route.stream, err);
    }
};

template <class T>
int open_as(recording *signal, const FeedRoute &route, error *err)
{
    auto *self = new (std::nothrow) Signal<T>();
    if (!self)
        return fail(err, ERR_RESOURCE, "out of memory for a search; ask for more memory");
    self->route = route;
    signal->on_device = self;
    return self->open(*signal, err);
}

} // namespace

int open_gpu_signal(recording *signal, const FeedRoute &route, error *err)
{
    return signal->precision == PRECISION_F32 ? open_as<float>(signal, route, err)
                                              : open_as<double>(signal, route, err);
}
