// Only a frame that came with ECT(0) or ECT(1) is chosen for a mark.
// block: buffer
// engine: pdr
// cover depth: 6
// fault: \(\^fetched_ecn_reg\) => (|fetched_ecn_reg)

always @* begin
    if (fetch_valid && fetch_mark) assert (fetch_ecn == 2'd1 || fetch_ecn == 2'd2);

    cover (fetch_valid && fetch_mark);
end
