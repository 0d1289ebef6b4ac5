// AXI4-Lite, under any master: each request gets one response and nothing else does, a response holds until it is
// taken, and a request waits only a bounded time unless the master leaves a response untaken.
// block: register_bus
// engine: pdr
// cover depth: 32
// fault: = bvalid & bready; => = bvalid;

localparam F_LONGEST_WAIT = 40;

// Handshakes that have had no response yet.
reg [1:0] f_addresses = 0, f_words = 0, f_reads = 0;
reg [5:0] f_write_wait = 0, f_read_wait = 0;
reg f_write_held = 0, f_read_held = 0, f_was_reset = 0;
reg [1:0] f_bresp;
reg [33:0] f_answer;
wire f_stalled = (bvalid && !bready) || (rvalid && !rready);

always @(posedge clk) begin
    f_addresses <= f_addresses + (awvalid && awready) - (bvalid && bready);
    f_words <= f_words + (wvalid && wready) - (bvalid && bready);
    f_reads <= f_reads + (arvalid && arready) - (rvalid && rready);
    f_write_wait <= f_addresses != 0 && f_words != 0 && !bvalid ? f_write_wait + !f_stalled : 0;
    f_read_wait <= f_reads != 0 && !rvalid ? f_read_wait + !f_stalled : 0;
    {f_write_held, f_bresp} <= {bvalid && !bready, bresp};
    {f_read_held, f_answer} <= {rvalid && !rready, rresp, rdata};
    f_was_reset <= rst;
    if (rst) {f_addresses, f_words, f_reads, f_write_wait, f_read_wait, f_write_held, f_read_held} <= 0;
end

always @* begin
    if (bvalid) assert (f_addresses != 0 && f_words != 0 && !bresp[0]);
    if (rvalid) assert (f_reads != 0 && !rresp[0]);
    assert (f_addresses <= 1 && f_words <= 1 && f_reads <= 1);
    if (f_write_held) assert (bvalid && bresp == f_bresp);
    if (f_read_held) assert (rvalid && {rresp, rdata} == f_answer);
    if (f_was_reset) assert (!bvalid && !rvalid);
    if (enable) assert ((awready || f_addresses != 0) && (wready || f_words != 0) && (arready || f_reads != 0));
    assert (f_write_wait < F_LONGEST_WAIT && f_read_wait < F_LONGEST_WAIT);

    cover (f_write_held && bready && bresp == 2);
    cover (f_read_held && rready && rresp == 0 && rdata != 0);
    cover (f_words != 0 && f_addresses == 0);
end
