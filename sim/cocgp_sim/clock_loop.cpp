// Clocks the core, and moves bytes in and out at a UART's pace. See pipe.py.
#include <algorithm>
#include <cstdint>
#include <deque>

#include "Vtop.h"

struct Byte {
    uint64_t due;  // the clock at which it reaches the far end
    uint8_t value;
};

struct Link {
    uint64_t clocks_per_byte, latency, depth, quiet_clocks;
    VerilatedContext context;
    Vtop* core;
    std::deque<Byte> to_core, to_host;
    std::deque<uint8_t> received;
    uint64_t now = 0, rx_free = 0, tx_free = 0, quiet = 0;
};

static void tick(Link& link) {
    Vtop& core = *link.core;
    if (!link.to_core.empty() && link.to_core.front().due <= link.now) {
        if (link.received.size() < link.depth) link.received.push_back(link.to_core.front().value);
        link.to_core.pop_front();
    }
    core.rx___05Fvalid = !link.received.empty();
    if (core.rx___05Fvalid) core.rx___05Fpayload = link.received.front();
    core.tx___05Fready = link.now >= link.tx_free;
    core.clk = 0;
    core.eval();
    link.quiet = core.idle && !core.rx___05Fvalid ? link.quiet + 1 : 0;
    if (core.rx___05Fvalid && core.rx___05Fready) link.received.pop_front();
    if (core.tx___05Fvalid && core.tx___05Fready && !core.rst) {
        link.quiet = 0;
        link.tx_free = link.now + link.clocks_per_byte;
        link.to_host.push_back({link.tx_free + link.latency, core.tx___05Fpayload});
    }
    core.clk = 1;
    core.eval();
    link.now++;
}

// The next clock at which a quiet core could be disturbed, or a byte reach the host.
static uint64_t next_event(const Link& link, uint64_t deadline) {
    if (!link.to_core.empty()) deadline = std::min(deadline, link.to_core.front().due);
    if (!link.to_host.empty()) deadline = std::min(deadline, link.to_host.front().due);
    return link.core->tx___05Fvalid ? std::min(deadline, link.tx_free) : deadline;
}

extern "C" {

Link* link_open(uint64_t clocks_per_byte, uint64_t latency, uint64_t depth, uint64_t quiet_clocks,
                uint64_t reset_clocks) {
    Link* link = new Link{clocks_per_byte, latency, depth, quiet_clocks};
    link->context.threads(1);
    link->core = new Vtop(&link->context);
    link->core->rst = 1;
    while (link->now < reset_clocks) tick(*link);
    link->core->rst = 0;
    link->now = 0;
    return link;
}

void link_write(Link* link, const uint8_t* data, uint64_t count) {
    if (link->rx_free < link->now) link->rx_free = link->now;
    for (uint64_t i = 0; i < count; i++)
        link->to_core.push_back({link->rx_free += link->clocks_per_byte, data[i]});
}

// Runs until `count` bytes have come, or until the clock `deadline`.
uint64_t link_read(Link* link, uint8_t* data, uint64_t count, uint64_t deadline) {
    uint64_t done = 0;
    while (done < count) {
        if (!link->to_host.empty() && link->to_host.front().due <= link->now) {
            data[done++] = link->to_host.front().value;
            link->to_host.pop_front();
        } else if (link->quiet >= link->quiet_clocks && next_event(*link, deadline) > link->now) {
            link->now = next_event(*link, deadline);
        } else if (link->now < deadline) {
            tick(*link);
        } else {
            break;
        }
    }
    return done;
}

uint64_t link_cycles(Link* link) { return link->now; }

void link_close(Link* link) {
    Verilated::threadContextp(&link->context);
    delete link->core;
    delete link;
}
}
