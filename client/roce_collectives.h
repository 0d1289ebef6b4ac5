/*
 * Collectives in a roce-switch, over one ordinary reliable queue pair. Include this file, and link with -libverbs.
 *
 * Open a group on each worker, give the switches its `qp`, `address` and `key`, and then call the same operations with
 * the same sizes on all workers. Inputs and results have the same places in their two buffers, and sizes are in bytes.
 * All operations but the all-reduce need `aggregation.collectives` in every switch.
 *
 * A function gives 0, or -1 with the cause in `error`. After a failure the group can only be closed.
 */
#ifndef ROCE_COLLECTIVES_H
#define ROCE_COLLECTIVES_H

#include <arpa/inet.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

struct roce_group_settings {
    /* NULL for the first device. Its port 1 is used. */
    const char *device;
    int gid_index;
    /* The address of the worker's own switch, and the queue pair that it sends to there. */
    const char *peer_ip;
    uint32_t peer_qp;
    /* As the group has them. `slots` is the least of all switches of the tree. */
    uint32_t mtu, slots, start_psn;
    uint32_t rank, workers;
    /* The queue pair resends after 4.096 us times 2 to the power of this. */
    uint8_t timeout;
    /* An operation fails if nothing completes for this long. 0 waits for ever. */
    int idle_timeout_ms;
    /* Makes an all-reduce use SEND. All else uses WRITE. */
    bool uses_send;
};

struct roce_group {
    /* What the switch must know of this worker. */
    uint32_t qp;
    uint64_t address;
    uint32_t key;
    char error[160];

    struct roce_group_settings settings;
    struct ibv_context *context;
    struct ibv_comp_channel *channel;
    struct ibv_cq *cq;
    struct ibv_pd *pd;
    struct ibv_qp *pair;
    struct ibv_mr *input, *result;
    /* The NIC does not know how many slots the group has, so the packets in flight are counted here. */
    uint32_t unacknowledged, unreceived;
};

/* The flags of a WRITE's offset. */
#define ROCE_NO_RESULT (UINT64_C(1) << 63)
#define ROCE_NO_INPUT (UINT64_C(1) << 62)

/* Moving to the error state keeps a late result from being written into the buffer. */
static inline int roce_fail(struct roce_group *group, const char *what, const char *why)
{
    snprintf(group->error, sizeof group->error, "%s: %s", what, why);
    if (group->pair)
        ibv_modify_qp(group->pair, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR }, IBV_QP_STATE);
    return -1;
}

/* Verbs give either a pointer or an error number. */
#define ROCE_MAKE(field, call) do { if (!(group->field = (call))) return roce_fail(group, #call, strerror(errno)); } while (0)
#define ROCE_DO(call) do { int number = (call); if (number) return roce_fail(group, #call, strerror(number)); } while (0)

static inline int roce_open_device(struct roce_group *group)
{
    struct ibv_device **devices = ibv_get_device_list(NULL), **chosen = devices;
    if (!devices)
        return roce_fail(group, "cannot list the RDMA devices", strerror(errno));
    while (*chosen && group->settings.device && strcmp(ibv_get_device_name(*chosen), group->settings.device))
        chosen++;
    errno = ENODEV;
    group->context = *chosen ? ibv_open_device(*chosen) : NULL;
    int status = group->context ? 0 : roce_fail(group, "cannot open the RDMA device", strerror(errno));
    ibv_free_device_list(devices);
    return status;
}

/* The switch needs no handshake. All workers use the group's path MTU, and its start PSN both ways. */
static inline int roce_connect(struct roce_group *group)
{
    const struct roce_group_settings *own = &group->settings;
    struct ibv_qp_attr to = {
        .port_num = 1, .qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
        .path_mtu = IBV_MTU_256, .dest_qp_num = own->peer_qp, .rq_psn = own->start_psn, .sq_psn = own->start_psn,
        /* Traffic class 106 is DSCP 26, which is lossless, with ECN. */
        .ah_attr = { .is_global = 1, .port_num = 1,
                     .grh = { .sgid_index = own->gid_index, .hop_limit = 64, .traffic_class = 106,
                              .dgid.raw = { [10] = 0xff, [11] = 0xff } } },
        /* An `rnr_retry` of 7 waits for a straggler without end. Soft-RoCE never counts down a `retry_cnt` of 7,
         * as a NIC does, so only a lower one shows that waiting costs no retries. */
        .timeout = own->timeout, .retry_cnt = 6, .rnr_retry = 7, .min_rnr_timer = 12,
    };
    while (to.path_mtu < IBV_MTU_4096 && 128u << to.path_mtu < own->mtu)
        to.path_mtu++;
    if (128u << to.path_mtu != own->mtu)
        return roce_fail(group, "mtu", "use 256, 512, 1024, 2048 or 4096");
    if (inet_pton(AF_INET, own->peer_ip, &to.ah_attr.grh.dgid.raw[12]) != 1)
        return roce_fail(group, own->peer_ip, "not an IPv4 address");
    to.qp_state = IBV_QPS_INIT;
    ROCE_DO(ibv_modify_qp(group->pair, &to, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
    to.qp_state = IBV_QPS_RTR;
    ROCE_DO(ibv_modify_qp(group->pair, &to, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                                                IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER));
    to.qp_state = IBV_QPS_RTS;
    ROCE_DO(ibv_modify_qp(group->pair, &to, IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                                                IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC));
    return 0;
}

/* Both buffers have `bytes`, do not overlap, and last until the group is closed. Close it even if this fails. */
static inline int roce_group_open(struct roce_group *group, const struct roce_group_settings *settings, void *input,
                                  void *result, size_t bytes)
{
    uint32_t window = settings->slots / 2;
    *group = (struct roce_group){ .settings = *settings };
    if (window < 1 || window > 512 || settings->slots & (settings->slots - 1) || settings->rank >= settings->workers)
        return roce_fail(group, "the settings", "give a power of two of 2 to 1,024 slots, and a rank below `workers`");
    if (roce_open_device(group))
        return -1;
    ROCE_MAKE(channel, ibv_create_comp_channel(group->context));
    ROCE_MAKE(cq, ibv_create_cq(group->context, 2 * window, NULL, group->channel, 0));
    ROCE_MAKE(pd, ibv_alloc_pd(group->context));
    ROCE_MAKE(input, ibv_reg_mr(group->pd, input, bytes, 0));
    ROCE_MAKE(result, ibv_reg_mr(group->pd, result, bytes, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE));
    struct ibv_qp_init_attr shape = {
        .qp_type = IBV_QPT_RC, .send_cq = group->cq, .recv_cq = group->cq, .sq_sig_all = 1,
        .cap = { .max_send_wr = window, .max_recv_wr = window, .max_send_sge = 1, .max_recv_sge = 1 },
    };
    ROCE_MAKE(pair, ibv_create_qp(group->pd, &shape));
    group->qp = group->pair->qp_num;
    group->address = (uintptr_t)result;
    group->key = group->result->rkey;
    return roce_connect(group);
}

static inline void roce_group_close(struct roce_group *group)
{
    if (group->pair) ibv_destroy_qp(group->pair);
    if (group->result) ibv_dereg_mr(group->result);
    if (group->input) ibv_dereg_mr(group->input);
    if (group->pd) ibv_dealloc_pd(group->pd);
    if (group->cq) ibv_destroy_cq(group->cq);
    if (group->channel) ibv_destroy_comp_channel(group->channel);
    if (group->context) ibv_close_device(group->context);
    *group = (struct roce_group){ 0 };
}

/* Sleeps until no more than so many packets are in flight. A completed send's result is in memory. */
static inline int roce_wait(struct roce_group *group, uint32_t most_packets)
{
    while (group->unacknowledged > most_packets || group->unreceived > most_packets) {
        struct ibv_wc completion;
        ROCE_DO(ibv_req_notify_cq(group->cq, 0));
        int found = ibv_poll_cq(group->cq, 1, &completion);
        if (found < 0)
            return roce_fail(group, "ibv_poll_cq", "failed");
        if (found && completion.status != IBV_WC_SUCCESS)
            return roce_fail(group, "a work request failed", ibv_wc_status_str(completion.status));
        if (found) {
            *(completion.opcode == IBV_WC_RECV ? &group->unreceived : &group->unacknowledged) -= completion.wr_id;
            continue;
        }
        struct pollfd channel = { .fd = group->channel->fd, .events = POLLIN };
        int ready = poll(&channel, 1, group->settings.idle_timeout_ms ? group->settings.idle_timeout_ms : -1);
        if (ready == 0)
            return roce_fail(group, "the job has stopped", "`roce-switch ctl` names what it waits for");
        if (ready < 0 && errno == EINTR)
            continue;
        struct ibv_cq *cq;
        void *unused;
        if (ready < 0 || ibv_get_cq_event(group->channel, &cq, &unused))
            return roce_fail(group, "cannot wait for a completion", strerror(errno));
        ibv_ack_cq_events(cq, 1);
    }
    return 0;
}

/* A WRITE names only the offset. The switch adds each worker's own address, and puts in its key. */
static inline int roce_post(struct roce_group *group, size_t offset, uint32_t length, uint64_t flags, bool by_send)
{
    uint32_t packets = length ? (length + group->settings.mtu - 1) / group->settings.mtu : 1;
    if (roce_wait(group, group->settings.slots / 2 - packets))
        return -1;
    if (by_send) {
        struct ibv_sge into = { (uintptr_t)group->result->addr + offset, length, group->result->lkey };
        struct ibv_recv_wr receive = { .wr_id = packets, .sg_list = &into, .num_sge = 1 }, *refused;
        ROCE_DO(ibv_post_recv(group->pair, &receive, &refused));
        group->unreceived += packets;
    }
    struct ibv_sge from = { (uintptr_t)group->input->addr + offset, length, group->input->lkey };
    struct ibv_send_wr send = { .wr_id = packets, .sg_list = &from, .num_sge = length > 0,
                                .opcode = by_send ? IBV_WR_SEND : IBV_WR_RDMA_WRITE,
                                .wr.rdma.remote_addr = offset | flags }, *refused;
    ROCE_DO(ibv_post_send(group->pair, &send, &refused));
    group->unacknowledged += packets;
    return 0;
}

/*
 * Runs over `parts` parts of the buffers, which have `bytes` each, and of which the first belongs to rank `owner`. Its
 * owner sends a part with the first flags, and the others with the second. All cut it into the same messages, and a
 * worker without an input sends an empty WRITE for each packet.
 */
static inline int roce_run(struct roce_group *group, size_t bytes, uint32_t parts, uint32_t owner, uint64_t own_flags,
                           uint64_t other_flags)
{
    const struct roce_group_settings *own = &group->settings;
    if (bytes > group->input->length / parts || owner >= own->workers)
        return roce_fail(group, "the operation", "it does not fit the buffers, or its root is no worker");
    for (uint32_t part = 0; part < parts; part++) {
        uint64_t flags = owner + part == own->rank ? own_flags : other_flags;
        size_t step = flags == ROCE_NO_INPUT || own->slots < 4 ? own->mtu : own->mtu * own->slots / 4;
        for (size_t done = 0; done < bytes; done += step) {
            uint32_t length = flags == ROCE_NO_INPUT ? 0 : bytes - done < step ? bytes - done : step;
            if (roce_post(group, part * bytes + done, length, flags, own->uses_send && !own_flags && !other_flags))
                return -1;
        }
    }
    return roce_wait(group, 0);
}

static inline int roce_all_reduce(struct roce_group *group, size_t bytes)
{
    return roce_run(group, bytes, 1, 0, 0, 0);
}

/* Only the root gets the result. */
static inline int roce_reduce(struct roce_group *group, size_t bytes, uint32_t root)
{
    return roce_run(group, bytes, 1, root, 0, ROCE_NO_RESULT);
}

/* The input has a part for each rank. Rank K gets the result of part K, at K times `part_bytes`. */
static inline int roce_reduce_scatter(struct roce_group *group, size_t part_bytes)
{
    return roce_run(group, part_bytes, group->settings.workers, 0, 0, ROCE_NO_RESULT);
}

/* The root's input becomes every worker's result, bit for bit. The root's own is copied, and not sent back. */
static inline int roce_broadcast(struct roce_group *group, size_t bytes, uint32_t root)
{
    int status = roce_run(group, bytes, 1, root, ROCE_NO_RESULT, ROCE_NO_INPUT);
    if (!status && root == group->settings.rank)
        memcpy(group->result->addr, group->input->addr, bytes);
    return status;
}

/* Rank K gives part K of its input, and every worker gets all parts. */
static inline int roce_all_gather(struct roce_group *group, size_t part_bytes)
{
    size_t own = group->settings.rank * part_bytes;
    int status = roce_run(group, part_bytes, group->settings.workers, 0, ROCE_NO_RESULT, ROCE_NO_INPUT);
    if (!status)
        memcpy((char *)group->result->addr + own, (char *)group->input->addr + own, part_bytes);
    return status;
}

static inline int roce_barrier(struct roce_group *group)
{
    return roce_post(group, 0, 0, 0, false) ? -1 : roce_wait(group, 0);
}

#endif
