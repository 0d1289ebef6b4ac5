// A pause lasts from the cycle after its frame for the least number of cycles that covers its quanta.
// block: port_0.pause_receiver.timer_0
// engine: induction
// cover depth: 40
// fault: advanced >= PERIOD => advanced >= STEP

// The time that is left, in units of which a cycle has 25 and a quantum 896.
reg [31:0] f_left = 0;
reg f_ran_out = 0;

always @(posedge clk) begin
    f_left <= f_left > 25 ? f_left - 25 : 0;
    if (load) f_left <= quanta * 32'd896;
    if (rst || clear) f_left <= 0;
    f_ran_out <= paused && !load && !rst && !clear;
end

always @* begin
    assert (paused == (f_left != 0));
    // What induction needs to know of the inside.
    if (paused) assert (left_reg != 0 && phase_reg < 896 && f_left == left_reg * 32'd896 - phase_reg);

    cover (f_ran_out && !paused);
end
