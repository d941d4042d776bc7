/* scanner.cuh - what the GPU's two scanners share: inputs go in, kernels run, hits come out. */
#ifndef KERNELS_CUDA_SEARCH_SCANNER_CUH
#define KERNELS_CUDA_SEARCH_SCANNER_CUH
#include <initializer_list>
#include <new>

#include "kernels/cuda/common/work_scale.cuh"
#include "kernels/cuda/search/scan_inputs.cuh"

struct ScannerRequest {
    const recording *subject;
    const matching *how;
    Uploader *uploader;
    cudaStream_t stream;
    int multiprocessors, threads;
    WorkScale scale;
};

int open_free_scanner(const ScannerRequest &request, scanner **opened, error *err);
int open_window_scanner(const ScannerRequest &request, scanner **opened, error *err);

/* The base of both scanners. The derived class `Own` supplies prepare(err), and run(work, err),
 * which fills the job's hits. */
template <class T, class Own, class Job>
struct GpuScanner : scanner {
    static constexpr int64_t MOST_SCRATCH_BYTES = int64_t(1) << 30;

    cudaStream_t stream = nullptr;
    int multiprocessors = 0;
    WorkScale scale;
    Job job = {};
    ScanInputs<T> inputs;
    DeviceBuffer hits, scratch, counters;
    PinnedBuffer returned;

    /* Sets *blocks to as many thread blocks as can be resident, or fewer if their scratch would be
     * too large, and reserves that scratch. */
    int make_grid(void (*kernel)(Job), int64_t most_warps, int64_t scratch_bytes, int64_t *blocks,
                  error *err)
    {
        int resident = 0;
        TRY(check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, SCAN_THREADS, 0),
                  "load a kernel", err));
        job.scratch_bytes = ceil_div(scratch_bytes, 128) * 128;
        *blocks = clamp64(min64(scale.of(MOST_SCRATCH_BYTES) / SCAN_WARPS / job.scratch_bytes,
                                ceil_div(most_warps, SCAN_WARPS)),
                          1, max64(resident, 1) * multiprocessors);
        TRY(scratch.reserve(*blocks * SCAN_WARPS * job.scratch_bytes, err));
        job.scratch = scratch.as<char>();
        return 0;
    }

    /* Loads the kernels and reserves the usual buffers, so that this slow first use counts as
     * loading and not as searching. */
    int warm_up(std::initializer_list<void (*)(Job)> kernels, error *err)
    {
        constexpr int64_t USUAL_HITS = 1 << 21, SMALL = 1024;
        for (const auto kernel : kernels)
            TRY(load_kernel(kernel, err));
        int64_t free_bytes = 0;
        TRY(measure_free_memory(&free_bytes, err));
        const int64_t affordable = free_bytes / int64_t(sizeof(hit)) / 8;
        const int64_t count = clamp64(range_size(signal->held), 1, min64(USUAL_HITS, affordable));
        TRY(hits.reserve(count * int64_t(sizeof(hit)), err));
        TRY(returned.reserve(count * int64_t(sizeof(hit)), err));
        TRY(scratch.reserve(count * int64_t(sizeof(hit)), err));
        return clear_counters(SMALL, err);
    }

    int clear_counters(int64_t count, error *err)
    {
        TRY(counters.reserve(count * int64_t(sizeof(unsigned)), err));
        job.counter = counters.as<unsigned>();
        return clear(job.counter, count * int64_t(sizeof(unsigned)), stream, err);
    }

    int fetch(void *to, const void *from, int64_t bytes, error *err)
    {
        TRY(copy_out(to, from, bytes, stream, err));
        return check(cudaStreamSynchronize(stream), "search", err);
    }

    static int serve(scanner *base, const struct scan *work, const hit **found, error *err)
    {
        Own &self = *static_cast<Own *>(base);
        const int64_t bytes = scan_hits(work) * int64_t(sizeof(hit));
        TRY(self.hits.reserve(bytes, err));
        TRY(self.inputs.take_scan(work, self.matching, self.stream, &self.job, err));
        self.job.hits = self.hits.template as<hit>();
        TRY(self.run(work, err));
        TRY(self.returned.reserve(bytes, err));
        *found = self.returned.template as<hit>();
        return self.fetch(self.returned.template as<hit>(), self.job.hits, bytes, err);
    }

    static int open(const ScannerRequest &request, scanner **opened, error *err)
    {
        Own *self = new (std::nothrow) Own();
        if (!self)
            return fail(err, ERR_RESOURCE, "out of memory for a search; ask for more memory");
        self->scan = serve;
        self->close = [](scanner *base) { delete static_cast<Own *>(base); };
        self->signal = request.subject;
        self->matching = *request.how;
        self->stream = request.stream;
        self->multiprocessors = request.multiprocessors;
        self->scale = request.scale;
        int rc = self->inputs.take_signal(request.subject, *request.uploader, request.threads,
                                          request.stream, &self->job, err);
        rc = rc ? rc : self->prepare(err);
        rc = rc ? rc : check(cudaStreamSynchronize(request.stream), "load the subject", err);
        if (rc)
            delete self;
        else
            *opened = self;
        return rc;
    }
};

#endif
