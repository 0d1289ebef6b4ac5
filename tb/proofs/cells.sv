// A frame gives back each of its cells, once. Start-up takes 16 cycles. Then a frame of one or two cells is
// admitted, and its one or two copies are picked in any cycles.
// block: buffer
// engine: bmc 36
// cover depth: 36
// fault: assign is_last_copy = .*; => assign is_last_copy = 1'b1;

localparam F_CELLS = 16, F_USABLE = 12;

reg [4:0] f_startup = 0;
// Admission's account.
reg [4:0] f_free = F_USABLE;
// For each slot from this one on, the words that it has still to read.
reg [11:0] f_reading = 0;
wire [2:0] f_words_more = (frame_length - 8'd1) >> 4;
wire [4:0] f_cells = f_words_more[2:1] + 5'd1;

// The frame. It is not picked in the cycle after its grant.
reg [1:0] f_copies = 0;
reg [3:0] f_first_cell = 0;
reg [2:0] f_more = 0;
reg f_admitted = 0, f_fresh = 0;

// One cell is followed, and the solver chooses which.
(* anyconst *) wire [3:0] f_cell;
reg f_held = 0, f_returned = 0, f_was_shared = 0;
wire f_taken = writer_take_cell && first_cell == f_cell;
wire f_given = reader_give && reader_given_cell == f_cell;

always @(posedge clk) begin
    if (!startup_done) f_startup <= f_startup + 1;
    f_free <= f_free - (grant_valid ? f_cells : 5'd0) + (release_valid && release_last_copy ? release_cells : 5'd0);
    f_reading <= {pick_valid ? f_more : f_reading[2:0] - (f_reading[2:0] != 0), f_reading[11:3]};
    f_fresh <= grant_valid;
    if (pick_valid) f_copies <= f_copies - 1;
    if (grant_valid) begin
        f_copies <= {1'b0, grant_ports[0]} + grant_ports[1];
        {f_admitted, f_first_cell, f_more} <= {1'b1, first_cell, f_words_more};
        f_was_shared <= grant_ports == 2'b11 && f_cells > 1;
    end
    if (f_taken || f_given) {f_held, f_returned} <= {f_taken, f_given};
end

always @* begin
    assume (!rst && startup_index == f_startup && startup_done == (f_startup == F_CELLS));
    assume (all_free == (f_free == F_USABLE && !grant_valid));
    assume (grant_valid == (startup_done && !f_admitted));
    if (grant_valid) assume (grant_ports != 0 && (frame_length == 16 || frame_length == 48));
    if (pick_valid) assume (f_copies != 0 && !f_fresh && f_reading[2:0] == 0 && pick_cell == f_first_cell);

    if (f_taken) assert (!f_held);
    if (f_given) assert (f_held);
    if (all_free) assert (!f_held);
    assert (f_free <= F_USABLE && !stat_buffer_fault);

    cover (f_was_shared && f_returned && all_free);
end
