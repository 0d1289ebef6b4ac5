// Words leave the FIFO in order and unchanged, none is lost or made up, and none is kept waiting.
// block: buffer.free_list.cells
// yosys: memory_collect; memory_map
// engine: induction
// cover depth: 24
// fault: if \(refill\) read_pointer_reg => if (pop) read_pointer_reg

localparam F_DEPTH = 16;

reg [5:0] f_count = 0;
// One word is followed, and the solver chooses which.
(* anyseq *) wire f_follow;
reg f_following = 0;
reg [5:0] f_ahead = 0;
reg [3:0] f_address = 0;
reg [$bits(data)-1:0] f_word = 0;

always @(posedge clk) begin
    f_count <= f_count + push - pop;
    if (f_following && pop) begin
        f_following <= f_ahead != 0;
        f_ahead <= f_ahead - 1;
    end
    if (!f_following && push && f_follow) begin
        f_following <= 1;
        f_ahead <= f_count - pop;
        f_word <= push_data;
        f_address <= write_pointer_reg;
    end
    if (rst) {f_count, f_following} <= 0;
end

// The RAM's words, which flattening connects to these wires.
(* hierconn *) wire [3:0]
    \words.ram_words[0] , \words.ram_words[1] , \words.ram_words[2] , \words.ram_words[3] ,
    \words.ram_words[4] , \words.ram_words[5] , \words.ram_words[6] , \words.ram_words[7] ,
    \words.ram_words[8] , \words.ram_words[9] , \words.ram_words[10] , \words.ram_words[11] ,
    \words.ram_words[12] , \words.ram_words[13] , \words.ram_words[14] , \words.ram_words[15] ;
wire [63:0] f_words = {
    \words.ram_words[15] , \words.ram_words[14] , \words.ram_words[13] , \words.ram_words[12] ,
    \words.ram_words[11] , \words.ram_words[10] , \words.ram_words[9] , \words.ram_words[8] ,
    \words.ram_words[7] , \words.ram_words[6] , \words.ram_words[5] , \words.ram_words[4] ,
    \words.ram_words[3] , \words.ram_words[2] , \words.ram_words[1] , \words.ram_words[0] };

reg f_just_pushed = 0;
always @(posedge clk) f_just_pushed <= push && !rst;

always @* begin
    assume (!pop || valid);
    assume (!push || f_count - valid < F_DEPTH);

    assert (level == f_count);
    assert (valid == (f_count > f_just_pushed));
    if (f_following && f_ahead == 0 && valid) assert (data == f_word);
    // What induction needs to know of the inside.
    assert (stored_reg <= F_DEPTH && write_pointer_reg == read_pointer_reg + stored_reg[3:0]);
    if (f_following) assert (f_ahead < f_count && f_address == read_pointer_reg + f_ahead[3:0] - valid);
    if (f_following && (f_ahead != 0 || !valid)) assert (f_words[4 * f_address +: 4] == f_word);

    cover (f_count == F_DEPTH + 1);
    cover (f_following && f_ahead == 0 && pop && push && f_count > 2);
end
