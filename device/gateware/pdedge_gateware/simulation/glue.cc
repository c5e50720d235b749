// Clocks the CXXRTL models of harness.py and apart.py, and holds the memory. model.py is the other side.
#define _LIBCPP_VERBOSE_ABORT(...) __builtin_trap()
#include <cstdlib>
#include "harness.cc"
#include "network.cc"
#include "receiver.cc"

// With these, nothing needs the C++ library, which Zig would take a minute to build.
void *operator new(size_t size) { return malloc(size); }
void *operator new[](size_t size) { return malloc(size); }
void operator delete(void *block) noexcept { free(block); }
void operator delete[](void *block) noexcept { free(block); }
void operator delete(void *block, size_t) noexcept { free(block); }
void operator delete[](void *block, size_t) noexcept { free(block); }

using namespace cxxrtl_design;
struct Wires { uint32_t *words, count, writes, address, answers, paused, refusing, signs; };
struct Memory { uint64_t *words, sound_bits; uint32_t first, size; };
#define EXPORT extern "C" __attribute__((visibility("default")))

// Only rising edges do anything, so the falling ones are not evaluated.
template <bool bus, bool network> __attribute__((flatten)) static void tick(p_harness &h) {
    h.p_tick__clk.set(true), h.prev_p_tick__clk.set(false);
    h.p_clk.set(bus), h.prev_p_clk.set(false);
    h.p_network__clk.set(network);  // only a routed netlist has the network in here
    for (bool settled = false; !settled;) settled = h.p_harness::eval(nullptr), settled |= !h.p_harness::commit();
}

// A half of the classifier. If a cycle changed nothing in it, neither can the next, until an input changes.
template <class Model, int edges> struct Half {
    Model model;
    bool resting = false;

    template <class Bus> void cycle(const Bus &inputs, Bus &outputs) {
        if (resting && model.p_inputs == inputs) return;
        model.p_inputs = inputs, resting = true;
        for (int edge = 0; edge < edges; edge++) {
            model.p_clk.set(edge == 0), model.p_network__clk.set(true);
            model.Model::eval(nullptr);
            model.p_clk.set(false), model.p_network__clk.set(false);
            resting &= !model.Model::commit();
        }
        model.Model::eval(nullptr);
        outputs = model.p_outputs;
    }
};

struct Design {
    p_harness harness;
    Half<p_receiver, 1> receiver;
    Half<p_network, NETWORK_CYCLES> network;
};

EXPORT Design *create() { return new Design; }
EXPORT void destroy(Design *design) { delete design; }

// Each cycle of the bus is TICKS_PER_CYCLE ticks, and each tick has an entry in both arrays of pads. Meanwhile the
// processor reads or writes `count` words, one after the other.
EXPORT void run(Design &design, Wires &wires, Memory &memory, size_t cycles, const uint16_t *pads_in, uint16_t *pads_out) {
    p_harness &h = design.harness;
    bool real = memory.sound_bits;
    h.p_writes.set(wires.writes), h.p_memory__paused.set(wires.paused), wires.answers = 0;
    for (size_t cycle = 0; cycle < cycles; cycle++) {
        size_t word = cycle / ACCESS_CYCLES;
        if (word < wires.count && cycle % ACCESS_CYCLES == 0) {
            h.p_address.set<uint32_t>(wires.address + 4 * word), h.p_value.set(wires.words[word]);
            h.p_asked.set(!h.p_asked.get<bool>());
        }
        uint32_t from = h.p_read__address.get<uint32_t>() - memory.first;
        uint32_t to = h.p_write__address.get<uint32_t>() - memory.first;
        h.p_read__refused.set(from >= memory.size);
        h.p_write__refused.set(to >= memory.size || wires.refusing);
        if (from < memory.size) h.p_word__read.set(memory.words[from / 8]);
        if (to < memory.size && h.p_store.get<bool>() && real)
            memory.words[to / 8] = h.p_word__written.get<uint64_t>() & memory.sound_bits;
        for (int n = 0; n < TICKS_PER_CYCLE; n++) {
            h.p_pads__in.set(*pads_in++);
            n == 0 ? tick<true, true>(h) : n < NETWORK_CYCLES ? tick<false, true>(h) : tick<false, false>(h);
            *pads_out++ = h.p_pads__out.get<uint16_t>();
            // The harness still shows what it showed at the edge. The scout needs no classifier.
            if (n == 0 && real) {
                design.receiver.cycle(h.p_to__receiver, h.p_from__receiver);
                design.network.cycle(h.p_to__network, h.p_from__network);
            }
        }
        if (word < wires.count && cycle % ACCESS_CYCLES == ACCESS_CYCLES - 1) {
            wires.answers += h.p_answered.get<bool>() == h.p_asked.get<bool>();
            if (!wires.writes) wires.words[word] = h.p_reading.get<uint32_t>();
        }
    }
    wires.signs = h.p_signs.get<uint32_t>();
}
