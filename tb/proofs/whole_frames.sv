// tvalid never drops within a frame, and a pause frame never cuts into a data frame or is cut by one.
// block: port_0.transmitter
// engine: bmc 14
// cover depth: 12
// fault: assign from_pause = .*; => assign from_pause = pause_valid;

// Bit 0 of a beat tells which kind of frame it is of.
reg f_in_data = 0, f_in_pause = 0, f_in_frame = 0, f_is_pause = 0;

always @(posedge clk) begin
    if (beat_valid) f_in_data <= !beat_last;
    if (pause_valid && pause_taken) f_in_pause <= !pause_last;
    if (tvalid && tready) {f_in_frame, f_is_pause} <= {!tlast, tdata[0]};
    if (rst) {f_in_data, f_in_pause, f_in_frame} <= 0;
end

always @* begin
    assume (!beat_data[0] && pause_data[0]);
    assume ((!f_in_data || beat_valid) && (!f_in_pause || pause_valid));

    if (f_in_frame) assert (tvalid && tdata[0] == f_is_pause);

    cover (f_in_frame && !f_is_pause && pause_valid && !tready);
    cover (!f_in_frame && f_is_pause && tvalid && !tdata[0]);
end
