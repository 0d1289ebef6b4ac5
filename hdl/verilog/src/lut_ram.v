#(
    parameter WIDTH = 8,
    parameter DEPTH = 16,
    parameter ADDRESS_WIDTH = 4
) (
    input  wire                     clk,

    input  wire                     write_enable,
    input  wire [ADDRESS_WIDTH-1:0] write_address,
    input  wire [WIDTH-1:0]         write_data,

    input  wire [ADDRESS_WIDTH-1:0] read_address,
    output wire [WIDTH-1:0]         read_data
);

    reg [WIDTH-1:0] ram_words [0:DEPTH-1];

    always @(posedge clk) begin
        if (write_enable) ram_words[write_address] <= write_data;
    end

    assign read_data = ram_words[read_address];

