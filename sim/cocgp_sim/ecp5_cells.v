// The ECP5's cells, in the modes that a build uses. See netlist.py.
// A read that collides with a write gives noise, so a design that relies on one fails.

module LUT4 #(parameter [15:0] INIT = 0) (input A, B, C, D, output Z);
    assign Z = INIT[{D, C, B, A}];
endmodule

module CCU2C #(parameter [15:0] INIT0 = 0, INIT1 = 0, parameter INJECT1_0 = "YES", INJECT1_1 = "YES") (
    input CIN, A0, B0, C0, D0, A1, B1, C1, D1, output S0, S1, COUT
);
    wire pass0 = INIT0[{D0, C0, B0, A0}], pass1 = INIT1[{D1, C1, B1, A1}];
    wire carry = pass0 ? CIN : INJECT1_0 == "NO" && INIT0[{2'b0, B0, A0}];
    assign S0 = pass0 ^ (INJECT1_0 == "NO" && CIN);
    assign S1 = pass1 ^ (INJECT1_1 == "NO" && carry);
    assign COUT = pass1 ? carry : INJECT1_1 == "NO" && INIT1[{2'b0, B1, A1}];
endmodule

module TRELLIS_FF #(parameter CEMUX = "1", LSRMUX = "LSR", REGSET = "RESET", SRMODE = "LSR_OVER_CE") (
    input CLK, CE, LSR, DI, output reg Q = REGSET == "SET"
);
    wire enabled = CEMUX == "1" || CEMUX == "1 " || CE ^ (CEMUX == "INV");
    wire reset = LSR ^ (LSRMUX == "INV");
    // Only the reset synchronisers are asynchronous, and the simulated PLL is always locked.
    always @(posedge CLK)
        if (reset) Q <= REGSET == "SET";
        else if (enabled) Q <= DI;
endmodule

module TRELLIS_DPR16X4 #(parameter [63:0] INITVAL = 0) (
    input WCK, WRE, input [3:0] DI, WAD, RAD, output [3:0] DO
);
    reg [63:0] bits = INITVAL;
    always @(posedge WCK) if (WRE) bits[4 * WAD +: 4] <= DI;
    assign DO = bits[4 * RAD +: 4] ^ {WRE && WAD == RAD, 2'b0, WRE && WAD == RAD};
endmodule

module MULT18X18D (input [17:0] A, B, input SIGNEDA, SIGNEDB, output [35:0] P);
    assign P = {{18{SIGNEDA & A[17]}}, A} * {{18{SIGNEDB & B[17]}}, B};
endmodule

// Memory is 2,048 bytes of 9 bits, or 16 kilobits in narrower units. At 36 bits wide, port A writes
// and port B reads, each through the data pins of both. A wide write's lowest address pins enable
// its bytes.
module DP16KD #(parameter DATA_WIDTH_A = 18, DATA_WIDTH_B = 18, parameter [20479:0] INITVAL = 0) (
    input CLKA, CEA, WEA, CLKB, CEB, WEB, input [13:0] ADA, ADB, input [17:0] DIA, DIB,
    output [17:0] DOA, DOB
);
    localparam BITS = DATA_WIDTH_B < 9 ? DATA_WIDTH_B : 9, UNITS = DATA_WIDTH_B / BITS;
    localparam SPARE_PINS = $clog2(BITS + 1) - 1;
    reg [BITS - 1:0] units[16384 >> SPARE_PINS];
    reg [35:0] read_a, read_b;
    initial begin
        if (DATA_WIDTH_A != DATA_WIDTH_B) $fatal(1, "ports of two widths have no model");
        if (BITS == 9) for (int i = 0; i < 2048; i++) units[i] = INITVAL[20 * (i / 2) + 9 * (i % 2) +: 9];
    end

    wire [13:0] a = ADA >> SPARE_PINS & ~(UNITS - 1), b = ADB >> SPARE_PINS & ~(UNITS - 1);
    wire [3:0] writes_a = CEA && WEA ? (UNITS > 1 ? ADA[3:0] & (1 << UNITS) - 1 : 1) : 0;
    wire [3:0] writes_b = CEB && WEB ? (UNITS > 1 ? ADB[3:0] & (1 << UNITS) - 1 : 1) : 0;
    wire [35:0] data_a = {DIB, DIA};
    always @(posedge CLKB)  // both ports have one clock, or port A has none
        for (int i = 0; i < UNITS; i++) begin
            if (CEA) read_a[9 * i +: 9] <= writes_a || writes_b && a == b ? $urandom : units[a + i];
            if (CEB) read_b[9 * i +: 9] <= writes_b || writes_a && a == b ? $urandom : units[b + i];
            if (writes_a[i]) units[a + i] <= data_a[9 * i +: 9];
            if (writes_b[i]) units[b + i] <= DIB[9 * (i % 2) +: 9];
        end
    assign {DOB, DOA} = UNITS == 4 ? read_b : {read_b[17:0], read_a[17:0]};
endmodule
