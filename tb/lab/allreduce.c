/*
 * One worker of an all-reduce in the switch, and an example of roce_collectives.h.
 *
 *   cc -O2 -o allreduce allreduce.c -libverbs
 *   ./allreduce GID_INDEX PEER_IP PEER_QP RANK WORKERS int32|fp32 send|write|others ELEMENTS [START_PSN [TIMEOUT [LEAF]]]
 *
 * It connects to the address that the switch owns, prints what the switch must know of it, and waits for Enter. Set the
 * group up with `roce-switch ctl` before that. It then sums a vector with the other workers, and checks every element of
 * the result. With `others` it runs every other collective instead. In a tree, LEAF is the number of workers on a leaf.
 *
 * It resends after 4.096 us times 2 to the power of TIMEOUT. The default of 19, which is 2 s, suits a simulated switch:
 * resending sooner than the switch can take the packets in only slows it down further.
 */
#include "../../client/roce_collectives.h"

#include <err.h>
#include <inttypes.h>
#include <stdlib.h>

typedef union {
    uint32_t int32; /* unsigned, so that its sums wrap as the switch's do */
    float fp32;
} element;

struct job {
    struct roce_group group;
    element *result;
    size_t elements, wrong;
    uint32_t leaf_workers;
    bool is_float;
};

/* What a collective leaves in a part of the result: one rank's input, or one of these. */
enum { SUM = -1, NOTHING = -2 };

/* Test data. The floats differ enough in size that the order of adding them shows. */
static element contribution(uint32_t rank, uint32_t index, bool is_float)
{
    uint32_t mixed = (index * 64 + rank + 1) * 2654435761u;
    mixed = (mixed ^ mixed >> 15) * 2246822519u;
    return is_float ? (element){ .fp32 = (float)(int32_t)mixed / (1 << (mixed >> 8) % 12) } : (element){ mixed };
}

/* The switches add in the order of rank, whatever the order of arrival, so even floats must match bit for bit. */
static element sum(const struct job *job, uint32_t index, uint32_t first, uint32_t ranks, uint32_t step)
{
    if (ranks == 1)
        return contribution(first, index, job->is_float);
    uint32_t last = (ranks - 1) / step * step;
    if (last == 0)
        return sum(job, index, first, ranks, 1);
    element left = sum(job, index, first, last, step), right = sum(job, index, first + last, ranks - last, 1);
    return job->is_float ? (element){ .fp32 = left.fp32 + right.fp32 } : (element){ left.int32 + right.int32 };
}

/* Checks some elements of the result, and clears them for the next collective. */
static void check(struct job *job, size_t first, size_t count, int source)
{
    for (size_t index = first; index < first + count; index++) {
        element right = source == NOTHING ? (element){ 0 }
                        : source == SUM   ? sum(job, index, 0, job->group.settings.workers, job->leaf_workers)
                                          : contribution(source, index, job->is_float);
        if (job->result[index].int32 != right.int32 && job->wrong++ < 5)
            warnx("element %zu is 0x%08" PRIx32 ", not 0x%08" PRIx32, index, job->result[index].int32, right.int32);
        job->result[index].int32 = 0;
    }
}

static void must(const struct job *job, int status)
{
    if (status)
        errx(1, "%s", job->group.error);
}

static void run_the_others(struct job *job)
{
    struct roce_group *group = &job->group;
    uint32_t rank = group->settings.rank, workers = group->settings.workers;
    size_t bytes = job->elements * sizeof(element), part = job->elements / workers;

    must(job, roce_broadcast(group, bytes, 1));
    check(job, 0, job->elements, 1);
    must(job, roce_reduce(group, bytes, workers - 1));
    check(job, 0, job->elements, rank == workers - 1 ? SUM : NOTHING);
    must(job, roce_barrier(group));
    must(job, roce_reduce_scatter(group, part * sizeof(element)));
    for (uint32_t owner = 0; owner < workers; owner++)
        check(job, owner * part, part, owner == rank ? SUM : NOTHING);
    must(job, roce_all_gather(group, part * sizeof(element)));
    for (uint32_t owner = 0; owner < workers; owner++)
        check(job, owner * part, part, owner);
}

static uint32_t number(const char *text)
{
    char *end;
    unsigned long long value = strtoull(text, &end, 0);
    if (end == text || *end || value > UINT32_MAX)
        errx(2, "%s is not a number of 32 bits", text);
    return value;
}

int main(int argc, char **argv)
{
    if (argc < 9 || argc > 12)
        errx(2, "give GID_INDEX PEER_IP PEER_QP RANK WORKERS int32|fp32 send|write|others ELEMENTS [START_PSN [TIMEOUT [LEAF]]]");
    struct roce_group_settings settings = {
        .gid_index = number(argv[1]), .peer_ip = argv[2], .peer_qp = number(argv[3]), .mtu = 1024, .slots = 16,
        .rank = number(argv[4]), .workers = number(argv[5]), .uses_send = !strcmp(argv[7], "send"),
        .start_psn = argc > 9 ? number(argv[9]) : 0, .timeout = argc > 10 ? number(argv[10]) : 19,
    };
    struct job job = { .elements = number(argv[8]), .leaf_workers = argc > 11 ? number(argv[11]) : 1,
                       .is_float = !strcmp(argv[6], "fp32") };
    bool runs_others = !strcmp(argv[7], "others");
    if (!job.is_float && strcmp(argv[6], "int32"))
        errx(2, "%s is neither int32 nor fp32", argv[6]);
    if (!settings.uses_send && !runs_others && strcmp(argv[7], "write"))
        errx(2, "%s is not send, write or others", argv[7]);
    if (!job.leaf_workers)
        errx(2, "a leaf has one worker or more");

    size_t bytes = job.elements * sizeof(element);
    element *input = malloc(bytes);
    job.result = calloc(1, bytes);
    if (!input || !job.result)
        err(1, "cannot hold the vectors");
    for (size_t index = 0; index < job.elements; index++)
        input[index] = contribution(settings.rank, index, job.is_float);
    must(&job, roce_group_open(&job.group, &settings, input, job.result, bytes));
    printf("qp = %#" PRIx32 ", address = %#" PRIx64 ", key = %#" PRIx32 "\n", job.group.qp, job.group.address, job.group.key);
    fflush(stdout);
    getchar();

    if (runs_others) {
        run_the_others(&job);
    } else {
        must(&job, roce_all_reduce(&job.group, bytes));
        check(&job, 0, job.elements, SUM);
    }
    roce_group_close(&job.group);
    if (job.wrong)
        errx(1, "%zu elements are wrong", job.wrong);
    printf("%zu of %zu elements are right\n", job.elements, job.elements);
    return 0;
}
