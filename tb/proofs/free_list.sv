// After start-up every cell is either held or in the free list exactly once, so none is lost or given out twice, as
// long as only held cells are given back.
// block: buffer.free_list
// yosys: memory_collect; memory_map
// engine: induction
// cover depth: 22
// fault: \.pop( +)\(take\) => .pop (take & ~give)

localparam F_CELLS = 16;

// The FIFO's inside, which flattening connects to these wires. It drops their initial values, so those stand here.
(* hierconn *) wire [3:0]
    \cells.words.ram_words[0] , \cells.words.ram_words[1] , \cells.words.ram_words[2] , \cells.words.ram_words[3] ,
    \cells.words.ram_words[4] , \cells.words.ram_words[5] , \cells.words.ram_words[6] , \cells.words.ram_words[7] ,
    \cells.words.ram_words[8] , \cells.words.ram_words[9] , \cells.words.ram_words[10] , \cells.words.ram_words[11] ,
    \cells.words.ram_words[12] , \cells.words.ram_words[13] , \cells.words.ram_words[14] , \cells.words.ram_words[15] ;
(* hierconn, init = 4'd0 *) wire [3:0] \cells.read_pointer_reg , \cells.write_pointer_reg ;
(* hierconn, init = 5'd0 *) wire [4:0] \cells.stored_reg ;
wire [63:0] f_words = {
    \cells.words.ram_words[15] , \cells.words.ram_words[14] , \cells.words.ram_words[13] , \cells.words.ram_words[12] ,
    \cells.words.ram_words[11] , \cells.words.ram_words[10] , \cells.words.ram_words[9] , \cells.words.ram_words[8] ,
    \cells.words.ram_words[7] , \cells.words.ram_words[6] , \cells.words.ram_words[5] , \cells.words.ram_words[4] ,
    \cells.words.ram_words[3] , \cells.words.ram_words[2] , \cells.words.ram_words[1] , \cells.words.ram_words[0] };
wire [3:0] f_front = \cells.read_pointer_reg ;
wire [4:0] f_stored = \cells.stored_reg ;

reg [4:0] f_startup = 0;
// One cell is followed, and the solver chooses which. While it is in the RAM, it is at f_place.
(* anyconst *) wire [3:0] f_cell;
reg f_held = 0, f_returned = 0;
reg [3:0] f_place = 0;
wire f_taken = take && cell_ == f_cell;
wire f_given = give && given_cell == f_cell;
wire f_in_front = cells_valid && cell_ == f_cell;
wire f_in_ram = f_startup > f_cell && !f_held && !f_in_front;

always @(posedge clk) begin
    if (!startup_done) f_startup <= f_startup + 1;
    if (f_taken || f_given) {f_held, f_returned} <= {f_taken, f_given};
    if (f_given || f_startup == f_cell) f_place <= \cells.write_pointer_reg ;
    if (rst) {f_startup, f_held, f_returned} <= 0;
end

integer f_word;
always @* begin
    assume (startup_index == f_startup && startup_done == (f_startup == F_CELLS));
    assume (!take || (startup_done && cells_valid));
    assume (!give || (startup_done && cells_level < F_CELLS));
    assume (!f_given || f_held);

    if (f_held || f_startup <= f_cell) assert (!f_in_front);
    if (f_in_ram) assert (4'(f_place - f_front) < f_stored);
    for (f_word = 0; f_word < F_CELLS; f_word = f_word + 1) begin
        if (4'(f_word - f_front) < f_stored) begin
            assert ((f_words[4 * f_word +: 4] == f_cell) == (f_in_ram && f_place == f_word));
        end
    end
    // What induction needs to know besides.
    assert (f_startup <= F_CELLS && f_stored <= F_CELLS && cells_level <= F_CELLS);
    assert (\cells.write_pointer_reg == f_front + f_stored[3:0]);
    if (!startup_done) assert (cells_level == f_startup && !f_held);

    cover (f_returned && f_in_ram && take);
end
