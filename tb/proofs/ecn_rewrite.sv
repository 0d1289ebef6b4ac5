// A mark turns ECT into CE behind 0, 1 or 2 tags, keeps the sum of an IPv4 header, and changes no other bit. A frame
// without a mark is not changed at all.
// block: port_0.deparser
// engine: pdr
// cover depth: 14
// fault: assign new_checksum = [^;]*; => assign new_checksum = old_checksum - {14'd0, growth_reg};

// A frame's facts, one cycle after its fetch and from two cycles after, when its beats pass.
reg f_next = 0, f_active = 0;
reg [13:0] f_next_facts = 0;
reg [7:0] f_length = 0, f_offset = 0;
reg [1:0] f_tags = 0, f_ecn = 0;
reg f_mark = 0, f_ipv6 = 0;
wire f_fetch = own_fetch && fetch_send;
wire f_last = f_offset + 4 >= f_length;

always @(posedge clk) begin
    f_next <= f_fetch;
    f_next_facts <= {fetch_length, fetch_tags, fetch_ecn, fetch_mark, fetch_ipv6};
    if (f_active) {f_active, f_offset} <= {!f_last, f_offset + 8'd4};
    if (f_next) {f_active, f_offset, f_length, f_tags, f_ecn, f_mark, f_ipv6} <= {1'b1, 8'd0, f_next_facts};
    if (rst) {f_next, f_active} <= 0;
end

// The IP header starts in the upper half of a beat, so its second byte is bits 31:24 and its checksum bits 15:0.
wire f_at_ecn = f_mark && f_offset == 12 + 4 * f_tags;
wire f_at_checksum = f_mark && !f_ipv6 && f_offset == 24 + 4 * f_tags;
wire [31:0] f_ce = !f_at_ecn ? 0 : f_ipv6 ? 32'h30000000 : 32'h03000000;
wire [16:0] f_old = {data[7:0], data[15:8]};
wire [16:0] f_new_and_growth = {beat_data[7:0], beat_data[15:8]} + (17'd3 - f_ecn);

always @* begin
    if (f_fetch) assume (fetch_length >= 60 && fetch_length <= 128 && fetch_tags <= 2 && (!fetch_mark || ^fetch_ecn));

    assert (beat_valid == f_active);
    if (f_active) assert (beat_last == f_last);
    if (f_active && !f_at_checksum) assert (beat_data == (data | f_ce));
    if (f_active && f_at_checksum) begin
        assert (beat_data[31:16] == data[31:16]);
        assert (f_new_and_growth == f_old || f_new_and_growth == f_old + 17'hffff);
    end

    cover (f_active && f_at_checksum && f_tags == 2 && f_old == 0);
    cover (f_active && f_at_ecn && f_ipv6 && beat_data != data);
end
