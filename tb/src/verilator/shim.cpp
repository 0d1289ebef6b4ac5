// The C interface through which Rust drives a verilated design. "pins.h" is written for each design: it defines
// FOR_EACH_PIN(INPUT, OUTPUT) over the top module's ports, and SET_CLOCK.

#include <cstdint>
#include <cstring>
#include <memory>

#include "Vtop.h"
#include "pins.h"
#include "verilated.h"
#if VM_TRACE
#include "verilated_fst_c.h"
#endif
#if VM_COVERAGE
#include "verilated_cov.h"
#endif

#define EXPORT extern "C" __attribute__((visibility("default")))

struct Dut {
    VerilatedContext context;
    std::unique_ptr<Vtop> top;
#if VM_TRACE
    std::unique_ptr<VerilatedFstC> trace;
#endif

    // Verilator finds its context through a thread-local, and a Dut may move between threads.
    void enter() { Verilated::threadContextp(&context); }

    void half_cycle(bool level) {
        SET_CLOCK(top, level);
        top->eval();
    }
};

// Makes a design with every input low, and stores the address of each of its ports in `pins`.
EXPORT Dut* dut_create(void** pins) {
    Dut* dut = new Dut;
    dut->enter();
    dut->context.threads(1);
    dut->context.traceEverOn(VM_TRACE);
    // Whatever the Verilog leaves undefined is random, and the same in every run.
    dut->context.randReset(2);
    dut->context.randSeed(1);
    dut->top.reset(new Vtop(&dut->context));
#define OUTPUT(name) *pins++ = &dut->top->name;
#define INPUT(name) std::memset(static_cast<void*>(&dut->top->name), 0, sizeof dut->top->name); OUTPUT(name)
    FOR_EACH_PIN(INPUT, OUTPUT)
    dut->top->eval();
#if VM_COVERAGE
    // Settling from random values is no stimulus.
    dut->context.coveragep()->zero();
#endif
    return dut;
}

EXPORT void dut_destroy(Dut* dut) {
    dut->enter();
    dut->top->final();
    delete dut;
}

EXPORT void dut_eval(Dut* dut) {
    dut->enter();
    dut->top->eval();
}

EXPORT void dut_tick(Dut* dut) {
    dut->enter();
    dut->half_cycle(false);
    dut->half_cycle(true);
}

// Returns false if the design was built without tracing or is being traced already.
EXPORT bool dut_trace(Dut* dut, const char* path) {
#if VM_TRACE
    if (dut->trace) return false;
    dut->enter();
    dut->trace.reset(new VerilatedFstC);
    dut->top->trace(dut->trace.get(), 99);
    dut->trace->open(path);
    return true;
#else
    return false;
#endif
}

EXPORT void dut_dump(Dut* dut, uint64_t time_ps) {
#if VM_TRACE
    dut->enter();
    if (dut->trace) dut->trace->dump(time_ps);
#endif
}

// Returns false if the design was built without coverage.
EXPORT bool dut_coverage(Dut* dut, const char* path) {
#if VM_COVERAGE
    dut->enter();
    dut->context.coveragep()->write(path);
#endif
    return VM_COVERAGE;
}

// Verilator's runtime refers to this, although every design here keeps time in its context.
double sc_time_stamp() { return 0; }
