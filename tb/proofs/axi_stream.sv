// AXI4-Stream out, whatever the blocks before it and tready do: a beat holds until it is taken, tkeep has no gap and
// is full but in a last beat, and all that is not part of a frame is zero.
// block: port_0.transmitter
// engine: pdr
// cover depth: 8
// fault: assign load = .*; => assign load = 1'b1;

reg f_held = 0, f_was_reset = 0;
reg [36:0] f_beat;

always @(posedge clk) begin
    f_held <= tvalid && !tready && !rst;
    f_beat <= {tdata, tkeep, tlast};
    f_was_reset <= rst;
end

always @* begin
    if (f_held) assert (tvalid && {tdata, tkeep, tlast} == f_beat);
    if (f_was_reset) assert (!tvalid);
    if (tvalid) assert (tkeep[0] && (tkeep & (tkeep + 4'd1)) == 0 && (tlast || tkeep == 4'hf));
    if (!tvalid) assert (tkeep == 0 && !tlast);
    assert ((tdata & ~{{8{tkeep[3]}}, {8{tkeep[2]}}, {8{tkeep[1]}}, {8{tkeep[0]}}}) == 0);

    cover (f_held && tready && tlast && tkeep == 4'h3 && tdata != 0);
end
