
/* The driver, in roce_switch.c. It needs no C library and allocates nothing. Calls must not overlap. */

#ifdef __cplusplus
extern "C" {
#endif

enum roce_switch_status {
    ROCE_SWITCH_OK,
    /* A callback failed. A change may be half made, but no entry is. */
    ROCE_SWITCH_ERROR_BUS,
    /* The switch is of another design, or was not opened. */
    ROCE_SWITCH_ERROR_DESIGN,
    /* An argument is out of range. Nothing is changed. */
    ROCE_SWITCH_ERROR_INVALID,
    /* Flow control depends on this together with other settings, so a change could lose frames. */
    ROCE_SWITCH_ERROR_UNSAFE,
    ROCE_SWITCH_ERROR_FULL,
    ROCE_SWITCH_ERROR_NOT_FOUND
};

/* One 32-bit access at a byte offset from the core's base. Each returns 0 if the bus answered OKAY. */
typedef int (*roce_switch_read_fn)(void *context, uint32_t address, uint32_t *value);
typedef int (*roce_switch_write_fn)(void *context, uint32_t address, uint32_t value);

struct roce_switch {
    roce_switch_read_fn read;
    roce_switch_write_fn write;
    void *context;
};

/* Checks that the switch is of this design. If it is not, every other call fails. */
enum roce_switch_status roce_switch_open(struct roce_switch *sw, roce_switch_read_fn read, roce_switch_write_fn write,
                                         void *context);

/* `address` is one of the ROCE_SWITCH_REG_ macros. `set` refuses a value that the register cannot hold. */
enum roce_switch_status roce_switch_get(const struct roce_switch *sw, uint32_t address, uint32_t *value);
enum roce_switch_status roce_switch_set(const struct roce_switch *sw, uint32_t address, uint32_t value);
/* `address` is one of the ROCE_SWITCH_COUNTER_ macros. */
enum roce_switch_status roce_switch_counter(const struct roce_switch *sw, uint32_t address, uint64_t *value);

/* Each array starts with its lowest word. An exact table has no masks. */
struct roce_switch_entry {
    uint32_t key[ROCE_SWITCH_ENTRY_WORDS];
    uint32_t mask[ROCE_SWITCH_ENTRY_WORDS];
    uint32_t data[ROCE_SWITCH_ENTRY_WORDS];
    uint32_t action;
    uint32_t learned;
};

/* A field of up to 64 bits in a key, a mask or data, by its _SHIFT and _BITS macros. */
void roce_switch_put_bits(uint32_t *words, unsigned shift, unsigned bits, uint64_t value);
uint64_t roce_switch_get_bits(const uint32_t *words, unsigned shift, unsigned bits);

/* Adds an entry, or replaces the one with its key and mask. A new ternary entry goes behind all others, or in a table
 * of prefixes behind the longer ones. Every frame meanwhile gets its old result or its new one. */
enum roce_switch_status roce_switch_entry_add(const struct roce_switch *sw, unsigned table,
                                              const struct roce_switch_entry *entry);
/* Only the key and the mask count. */
enum roce_switch_status roce_switch_entry_remove(const struct roce_switch *sw, unsigned table,
                                                 const struct roce_switch_entry *entry);
/* Gives ROCE_SWITCH_ERROR_NOT_FOUND for an empty place. A prefix table in RAM gives a range, and not a prefix. */
enum roce_switch_status roce_switch_entry_read(const struct roce_switch *sw, unsigned table, unsigned way,
                                               uint32_t index, struct roce_switch_entry *entry);

#ifdef ROCE_SWITCH_HAS_ARRAYS
/* `array` is one of the ROCE_SWITCH_ARRAY_ macros. */
enum roce_switch_status roce_switch_array_read(const struct roce_switch *sw, unsigned array, uint32_t index,
                                               uint64_t *value);
enum roce_switch_status roce_switch_array_write(const struct roce_switch *sw, unsigned array, uint32_t index,
                                                uint64_t value);
#endif

#ifdef ROCE_SWITCH_HAS_ROUTER
struct roce_switch_prefix {
    /* 4 or 6. */
    uint8_t version;
    uint8_t length;
    /* In network order. The bits beyond `length` are 0. */
    uint8_t address[16];
};

/* Neighbour 0 is the port's own, which groups use. A `vlan` of 0 leaves frames untagged. */
enum roce_switch_status roce_switch_next_hop_set(const struct roce_switch *sw, unsigned port, unsigned neighbour,
                                                 uint64_t mac, unsigned vlan);
/* `ports` is a mask, and each of them needs its own next hop first. `mode` is a ROCE_SWITCH_BALANCE_ macro. */
enum roce_switch_status roce_switch_group_set(const struct roce_switch *sw, unsigned group, uint64_t ports,
                                              unsigned mode);
/* Each adds a route, or replaces the one for its prefix. The next hop or the group must be set first. */
enum roce_switch_status roce_switch_route_to_port(const struct roce_switch *sw, const struct roce_switch_prefix *prefix,
                                                  unsigned port, unsigned neighbour);
enum roce_switch_status roce_switch_route_to_group(const struct roce_switch *sw,
                                                   const struct roce_switch_prefix *prefix, unsigned group);
enum roce_switch_status roce_switch_route_remove(const struct roce_switch *sw, const struct roce_switch_prefix *prefix);
#endif

#ifdef ROCE_SWITCH_HAS_AGGREGATION
/* The fields are the keys of a worker in a design file. A `vlan` of 0 is none. */
struct roce_switch_worker {
    uint32_t port;
    uint64_t mac;
    uint32_t ip;
    uint32_t peer_qp;
    uint32_t qp;
    uint64_t address;
    uint32_t key;
    uint32_t vlan;
};

struct roce_switch_aggregation {
    /* A ROCE_SWITCH_TYPE_ and a ROCE_SWITCH_OPERATOR_ macro. */
    uint32_t type;
    uint32_t operation;
    /* The path MTU in bytes. */
    uint32_t mtu;
    uint32_t start_psn;
    /* InfiniBand's code. A design file's default is ROCE_SWITCH_DEFAULT_RNR_TIMER. */
    uint32_t rnr_timer;
    /* In rank order. */
    const struct roce_switch_worker *workers;
    uint32_t worker_count;
#ifdef ROCE_SWITCH_HAS_AGGREGATION_TREES
    /* The switch above this one, with no `address` or `key`, or NULL at the root. */
    const struct roce_switch_worker *parent;
#endif
};

/* Replaces a group, which then runs from its start PSN. The other groups go on undisturbed. */
enum roce_switch_status roce_switch_aggregation_set(const struct roce_switch *sw, unsigned number,
                                                    const struct roce_switch_aggregation *group);
enum roce_switch_status roce_switch_aggregation_clear(const struct roce_switch *sw, unsigned number);
#endif

#ifdef ROCE_SWITCH_HAS_EVENTS
struct roce_switch_event {
    /* A ROCE_SWITCH_EVENT_ macro. */
    uint32_t number;
    uint32_t port;
    uint32_t value;
    uint64_t cycle;
};

/* Takes the oldest event that a table has raised, or gives ROCE_SWITCH_ERROR_NOT_FOUND. */
enum roce_switch_status roce_switch_event_take(const struct roce_switch *sw, struct roce_switch_event *event);
#endif

#ifdef ROCE_SWITCH_HAS_LOG
struct roce_switch_logged {
    /* A ROCE_SWITCH_LOG_ macro, which says what `detail` and `value` are. */
    uint32_t kind;
    uint32_t port;
    uint32_t queue;
    uint32_t detail;
    uint32_t value;
    uint64_t time_us;
};

/* Reads event `number` of this boot, counted from 0 up to ROCE_SWITCH_REG_LOG_COUNT. One that is yet to come, or has
 * been overwritten, gives ROCE_SWITCH_ERROR_NOT_FOUND. */
enum roce_switch_status roce_switch_log_read(const struct roce_switch *sw, uint32_t number,
                                             struct roce_switch_logged *event);
#endif

#ifdef __cplusplus
}
#endif
