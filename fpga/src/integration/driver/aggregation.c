#define SMALLEST_MTU 256u
#define LAST_24_BITS 0xffffffu
#define GROUP(name, number) ROCE_SWITCH_REG_GROUP_##name(number)
#define WORKER(name, port, number) ROCE_SWITCH_REG_WORKER_##name(port, number)
#ifdef ROCE_SWITCH_HAS_AGGREGATION_TREES
#define PARENT(group) ((group)->parent)
#else
#define PARENT(group) ((const struct roce_switch_worker *)0)
#endif

/* The switch tells a port's workers apart by their address and the queue pair that they send to. */
static status check_unique(const struct roce_switch *sw, unsigned number, const struct roce_switch_worker *worker) {
    for (unsigned other = 0; other < ROCE_SWITCH_AGGREGATION_GROUPS; other++) {
        uint32_t enabled, rank, ip, peer_qp, is_parent = 0;
        TRY(bus_read(sw, GROUP(ENABLE, other), &enabled));
        TRY(bus_read(sw, WORKER(RANK, worker->port, other), &rank));
        TRY(bus_read(sw, WORKER(IP, worker->port, other), &ip));
        TRY(bus_read(sw, WORKER(PEER_QP, worker->port, other), &peer_qp));
#ifdef ROCE_SWITCH_HAS_AGGREGATION_TREES
        TRY(bus_read(sw, WORKER(IS_PARENT, worker->port, other), &is_parent));
#endif
        REQUIRE(other == number || !enabled || !(rank || is_parent) || ip != worker->ip || peer_qp != worker->peer_qp);
    }
    return ROCE_SWITCH_OK;
}

/* Counted from 1, or 0 if the port has no worker. */
static uint32_t rank_on(const struct roce_switch_aggregation *group, uint32_t port) {
    for (uint32_t rank = 0; rank < group->worker_count; rank++) {
        if (group->workers[rank].port == port) return rank + 1;
    }
    return 0;
}

static status check_worker(const struct roce_switch *sw, unsigned number, const struct roce_switch_worker *worker) {
    REQUIRE(worker->port < ROCE_SWITCH_PORTS && worker->vlan <= LAST_VLAN);
    REQUIRE(worker->mac >> 48 == 0 && !(worker->mac >> 40 & 1));
    REQUIRE(worker->peer_qp <= LAST_24_BITS && worker->qp <= LAST_24_BITS);
    return check_unique(sw, number, worker);
}

static status check_group(const struct roce_switch *sw, unsigned number, const struct roce_switch_aggregation *group) {
    const struct roce_switch_worker *parent = PARENT(group);
    REQUIRE(number < ROCE_SWITCH_AGGREGATION_GROUPS && group->type < COUNT(operators) && group->operation < 32);
    REQUIRE(operators[group->type] >> group->operation & 1);
    REQUIRE(group->mtu >= SMALLEST_MTU && group->mtu <= ROCE_SWITCH_AGGREGATION_MTU && !(group->mtu & (group->mtu - 1)));
    REQUIRE(group->start_psn <= LAST_24_BITS && group->rnr_timer < 32);
    REQUIRE(group->worker_count >= 1 && group->worker_count <= ROCE_SWITCH_AGGREGATION_WORKERS);
    for (uint32_t rank = 0; rank < group->worker_count; rank++) {
        REQUIRE(rank_on(group, group->workers[rank].port) == rank + 1);
        TRY(check_worker(sw, number, &group->workers[rank]));
    }
    if (parent) {
        REQUIRE(!rank_on(group, parent->port) && !parent->address && !parent->key);
        TRY(check_worker(sw, number, parent));
    }
    return ROCE_SWITCH_OK;
}

static status write_worker(const struct roce_switch *sw, unsigned number, const struct roce_switch_worker *worker) {
    uint32_t port = worker->port;
    TRY(bus_write(sw, WORKER(MAC_LOW, port, number), (uint32_t)worker->mac));
    TRY(bus_write(sw, WORKER(MAC_HIGH, port, number), (uint32_t)(worker->mac >> 32)));
    TRY(bus_write(sw, WORKER(IP, port, number), worker->ip));
    TRY(bus_write(sw, WORKER(PEER_QP, port, number), worker->peer_qp));
    TRY(bus_write(sw, WORKER(QP, port, number), worker->qp));
    TRY(bus_write(sw, WORKER(ADDRESS_LOW, port, number), (uint32_t)worker->address));
    TRY(bus_write(sw, WORKER(ADDRESS_HIGH, port, number), (uint32_t)(worker->address >> 32)));
    TRY(bus_write(sw, WORKER(KEY, port, number), worker->key));
    return bus_write(sw, WORKER(VLAN, port, number), worker->vlan);
}

status roce_switch_aggregation_clear(const struct roce_switch *sw, unsigned number) {
    REQUIRE(number < ROCE_SWITCH_AGGREGATION_GROUPS);
    return bus_write(sw, GROUP(ENABLE, number), 0);
}

status roce_switch_aggregation_set(const struct roce_switch *sw, unsigned number,
                                   const struct roce_switch_aggregation *group) {
    uint32_t mtu_code = 0, is_running = 0;
    TRY(check_group(sw, number, group));
    TRY(roce_switch_aggregation_clear(sw, number));
    for (uint32_t port = 0; port < ROCE_SWITCH_PORTS; port++) {
        uint32_t rank = rank_on(group, port);
        TRY(bus_write(sw, WORKER(RANK, port, number), rank));
        if (rank) TRY(write_worker(sw, number, &group->workers[rank - 1]));
#ifdef ROCE_SWITCH_HAS_AGGREGATION_TREES
        uint32_t is_parent = group->parent && group->parent->port == port;
        TRY(bus_write(sw, WORKER(IS_PARENT, port, number), is_parent));
        if (is_parent) TRY(write_worker(sw, number, group->parent));
#endif
    }
    while (SMALLEST_MTU << mtu_code < group->mtu) mtu_code++;
    TRY(bus_write(sw, GROUP(TYPE, number), group->type));
    TRY(bus_write(sw, GROUP(OPERATOR, number), group->operation));
    TRY(bus_write(sw, GROUP(MTU, number), mtu_code));
    TRY(bus_write(sw, GROUP(START_PSN, number), group->start_psn));
    TRY(bus_write(sw, GROUP(RNR_TIMER, number), group->rnr_timer));
    TRY(bus_write(sw, GROUP(ENABLE, number), 1));
    /* Each read takes more than a cycle. */
    for (unsigned cycle = 0; cycle < RESTART_CYCLES && !is_running; cycle++) {
        TRY(bus_read(sw, GROUP(RUNNING, number), &is_running));
    }
    return is_running ? ROCE_SWITCH_OK : ROCE_SWITCH_ERROR_DESIGN;
}
