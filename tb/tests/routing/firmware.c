/* Firmware that uses only the generated driver. Its bus is a line for each access on the standard streams. */

#include "fw_roce_switch.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define GIVES(error, call) CHECK((call) == FW_ROCE_SWITCH_ERROR_##error)
#define OK(call) CHECK((call) == FW_ROCE_SWITCH_OK)

typedef struct fw_roce_switch_prefix prefix;
typedef struct fw_roce_switch_entry entry;

static struct fw_roce_switch sw;

/* The answer is a number, or anything else for a bus error. */
static int answer(uint32_t *value) {
    char line[32];
    fflush(stdout);
    CHECK(fgets(line, sizeof line, stdin));
    return sscanf(line, "%u", value) != 1;
}

static int bus_read(void *context, uint32_t address, uint32_t *value) {
    fprintf(context, "read %u\n", address);
    return answer(value);
}

static int bus_write(void *context, uint32_t address, uint32_t value) {
    fprintf(context, "write %u %u\n", address, value);
    return answer(&value);
}

static prefix ipv4(uint8_t a, uint8_t b, uint8_t c, uint8_t length) {
    return (prefix){4, length, {a, b, c}};
}

static void add_routes(void) {
    const prefix wide = ipv4(10, 0, 0, 8), middle = ipv4(10, 1, 0, 16), narrow = ipv4(10, 1, 1, 24);
    const prefix six = {6, 48, {0x20, 0x01, 0x0d, 0xb8, 0, 7}}, stray = ipv4(10, 1, 1, 16);
    GIVES(NOT_FOUND, fw_roce_switch_route_to_port(&sw, &six, 2, 1));
    GIVES(NOT_FOUND, fw_roce_switch_route_to_group(&sw, &wide, 1));
    GIVES(INVALID, fw_roce_switch_route_to_port(&sw, &stray, 1, 0));
    GIVES(INVALID, fw_roce_switch_route_to_port(&sw, &wide, 4, 0));
    GIVES(INVALID, fw_roce_switch_next_hop_set(&sw, 2, 1, 0x020000000777, 5));
    GIVES(INVALID, fw_roce_switch_group_set(&sw, 1, 1 << 4, FW_ROCE_SWITCH_BALANCE_ECMP));
    OK(fw_roce_switch_next_hop_set(&sw, 2, 1, 0x020000000777, 0));
    OK(fw_roce_switch_group_set(&sw, 1, 1 << 3, FW_ROCE_SWITCH_BALANCE_ECMP));
    OK(fw_roce_switch_route_to_group(&sw, &wide, 1));
    OK(fw_roce_switch_route_to_port(&sw, &narrow, 1, 0));
    OK(fw_roce_switch_route_to_port(&sw, &middle, 2, 0));
    OK(fw_roce_switch_route_to_port(&sw, &six, 2, 1));
}

/* Fills the table with routes of every length and empties it, so that the routes above move both ways. */
static void churn(void) {
    enum { ROOM = 16 - 5 };
    const prefix one_more = ipv4(30, 0, 0, 8);
    /* Above those routes, below them, and around and within them. */
    const uint8_t firsts[] = {20, 0, 10}, shortest[] = {6, 0, 7};
    prefix others[ROOM];
    for (unsigned round = 0; round < 3; round++) {
        for (unsigned step = 0; step < ROOM; step++) {
            others[step] = ipv4(firsts[round], 0, 0, (uint8_t)(shortest[round] + (11 * round + 7 * step) % 23));
            OK(fw_roce_switch_route_to_port(&sw, &others[step], 0, 0));
        }
        GIVES(FULL, fw_roce_switch_route_to_port(&sw, &one_more, 0, 0));
        for (unsigned step = 0; step < ROOM; step++) OK(fw_roce_switch_route_remove(&sw, &others[step]));
        GIVES(NOT_FOUND, fw_roce_switch_route_remove(&sw, &others[0]));
    }
}

static void add_group(void) {
    struct fw_roce_switch_worker workers[] = {
        {.port = 3, .mac = 0x020000000003, .ip = 0xc0000203, .peer_qp = 0x103, .qp = 0x13},
        {.port = 1, .mac = 0x020000000001, .ip = 0xc0000201, .peer_qp = 0x101, .qp = 0x11},
    };
    struct fw_roce_switch_aggregation group = {
        FW_ROCE_SWITCH_TYPE_FP32, FW_ROCE_SWITCH_OPERATOR_MAX, 512, 77, FW_ROCE_SWITCH_DEFAULT_RNR_TIMER, workers, 2, 0,
    };
    GIVES(INVALID, fw_roce_switch_aggregation_set(&sw, 1, &group));
    group.type = FW_ROCE_SWITCH_TYPE_INT32;
    OK(fw_roce_switch_aggregation_set(&sw, 1, &group));
    GIVES(INVALID, fw_roce_switch_aggregation_set(&sw, 0, &group));
    workers[1].port = 3;
    GIVES(INVALID, fw_roce_switch_aggregation_set(&sw, 1, &group));

    group.worker_count = 1;
    group.parent = &workers[1];
    workers[0].peer_qp = 0x203;
    GIVES(INVALID, fw_roce_switch_aggregation_set(&sw, 0, &group));
    workers[1].port = 2;
    OK(fw_roce_switch_aggregation_set(&sw, 0, &group));
}

static void change_settings_and_tables(void) {
    entry watched = {.action = FW_ROCE_SWITCH_TABLE_WATCH_ACTION_NOTE}, dscp = {.key = {26}};
    uint32_t value;
    OK(fw_roce_switch_set(&sw, FW_ROCE_SWITCH_REG_KMIN(3, 3), 1234));
    OK(fw_roce_switch_set(&sw, FW_ROCE_SWITCH_REG_WATCHDOG_ACTION, FW_ROCE_SWITCH_WATCHDOG_ALERT));
    OK(fw_roce_switch_get(&sw, FW_ROCE_SWITCH_REG_KMIN(3, 3), &value));
    CHECK(value == 1234);
    GIVES(INVALID, fw_roce_switch_set(&sw, FW_ROCE_SWITCH_REG_WEIGHT(0, 0), 128));
    GIVES(INVALID, fw_roce_switch_set(&sw, FW_ROCE_SWITCH_REG_KMIN(4, 0), 1));
    GIVES(UNSAFE, fw_roce_switch_set(&sw, FW_ROCE_SWITCH_REG_XOFF_CELLS(0), 1));
    GIVES(UNSAFE, fw_roce_switch_entry_add(&sw, FW_ROCE_SWITCH_TABLE_DSCP_CLASS, &dscp));
    GIVES(BUS, fw_roce_switch_get(&sw, 0xff0, &value));

    /* Only the last of these stays. */
    for (uint32_t host = 7; host <= 9; host++) {
        fw_roce_switch_put_bits(watched.key, FW_ROCE_SWITCH_TABLE_WATCH_KEY_IPV4_DST_SHIFT,
                                FW_ROCE_SWITCH_TABLE_WATCH_KEY_IPV4_DST_BITS, 0xc0000200 + host);
        OK(fw_roce_switch_entry_add(&sw, FW_ROCE_SWITCH_TABLE_WATCH, &watched));
        if (host < 9) OK(fw_roce_switch_entry_remove(&sw, FW_ROCE_SWITCH_TABLE_WATCH, &watched));
    }
    OK(fw_roce_switch_array_write(&sw, FW_ROCE_SWITCH_ARRAY_SEEN, 1, 0x100000000));
    GIVES(INVALID, fw_roce_switch_array_write(&sw, FW_ROCE_SWITCH_ARRAY_SEEN, 1, 1ull << 40));
    GIVES(INVALID, fw_roce_switch_array_write(&sw, FW_ROCE_SWITCH_ARRAY_SEEN, 16, 0));
}

/* After one 60-byte frame for each of the three hosts above has come into port 2. */
static void read_results(void) {
    struct fw_roce_switch_event event;
    struct fw_roce_switch_logged logged;
    uint64_t value;
    OK(fw_roce_switch_counter(&sw, FW_ROCE_SWITCH_COUNTER_RX_BYTES(2), &value));
    CHECK(value == 180);
    OK(fw_roce_switch_array_read(&sw, FW_ROCE_SWITCH_ARRAY_SEEN, 1, &value));
    CHECK(value == 0x100000001);
    OK(fw_roce_switch_event_take(&sw, &event));
    CHECK(event.number == FW_ROCE_SWITCH_EVENT_WATCHED && event.port == 2 && event.value == 0xc0000209 && event.cycle);
    GIVES(NOT_FOUND, fw_roce_switch_event_take(&sw, &event));
    OK(fw_roce_switch_log_read(&sw, 0, &logged));
    CHECK(logged.kind == FW_ROCE_SWITCH_LOG_TABLE && logged.port == 2 && logged.value == 0xc0000209);
    CHECK(logged.detail == FW_ROCE_SWITCH_EVENT_WATCHED && logged.time_us);
    GIVES(NOT_FOUND, fw_roce_switch_log_read(&sw, 1, &logged));
}

int main(int count, char **arguments) {
    uint32_t value;
    CHECK(count == 2);
    if (!strcmp(arguments[1], "refuse")) {
        GIVES(DESIGN, fw_roce_switch_open(&sw, bus_read, bus_write, stdout));
        GIVES(DESIGN, fw_roce_switch_get(&sw, FW_ROCE_SWITCH_REG_PORTS, &value));
        return 0;
    }
    OK(fw_roce_switch_open(&sw, bus_read, bus_write, stdout));
    if (!strcmp(arguments[1], "routes")) add_routes();
    else if (!strcmp(arguments[1], "churn")) churn();
    else if (!strcmp(arguments[1], "group")) add_group();
    else if (!strcmp(arguments[1], "change")) change_settings_and_tables();
    else if (!strcmp(arguments[1], "results")) read_results();
    else return 2;
    return 0;
}
