// One of each thing that the flow must time and assemble, on two clocks. It does nothing useful.
module sample(input [1:0] pads_in, output pad_out, output clock_out);
    wire [3:0] clocks, released;
    wire slow, fast;
    wire [31:0] written;
    reg [7:0] read;
    reg alive;
    (* keep *) PS7 processor(
        .FCLKCLK(clocks), .FCLKRESETN(released), .EMIOGPIOI({63'b0, alive}),
        .MAXIGP0ACLK(slow), .MAXIGP0WDATA(written), .MAXIGP0RDATA({24'b0, read})
    );
    BUFG slow_buffer(.I(clocks[0]), .O(slow));
    BUFG fast_buffer(.I(clocks[1]), .O(fast));

    reg [9:0] count;
    reg [7:0] word, narrow_out, wide_out;
    reg running, chosen;
    (* no_rw_check, ram_style = "block" *) reg [7:0] narrow [0:1023];
    (* no_rw_check, ram_style = "block" *) reg [7:0] wide [0:2047];
    wire [47:0] sum, product;
    wire low, high, either;
    LUT6 #(.INIT(64'h6996966996696996)) low_half(low, word[0], word[1], word[2], word[3], word[4], word[5]);
    LUT6 #(.INIT(64'h8000000000000001)) high_half(high, word[0], word[1], word[2], word[3], word[4], word[5]);
    MUXF7 halves(.I0(low), .I1(high), .S(word[6]), .O(either));
    always @(posedge slow) begin
        running <= released[0];
        count <= running ? count + 1 : 0;
        word <= written[7:0];
        if (word[7]) narrow[count] <= word;
        if (word[6]) wide[{word[0], count}] <= word;
        narrow_out <= narrow[{word, count[1:0]}];
        wide_out <= wide[{word, count[2:0]}];
        if (running) read <= sum[7:0] ^ product[7:0] ^ wide_out;
        chosen <= either;
        alive <= running;
    end

    DSP48E1 #(.ADREG(0), .DREG(0)) pipelined(
        .CLK(slow), .A({22'b0, narrow_out}), .B({10'b0, word}), .D(25'b0), .P(sum), .OPMODE({1'b0, running, 5'b00101}),
        .ALUMODE(4'b0), .INMODE(5'b00001), .CARRYINSEL(3'b0), .CEA1(1'b1), .CEA2(1'b1), .CEB2(1'b1), .CEM(1'b1),
        .CEP(1'b1), .CECTRL(1'b1), .CEINMODE(1'b1)
    );
    DSP48E1 #(
        .AREG(0), .ACASCREG(0), .BREG(0), .BCASCREG(0), .CREG(0), .DREG(0), .ADREG(0), .MREG(0), .PREG(0),
        .OPMODEREG(0), .ALUMODEREG(0), .INMODEREG(0), .CARRYINREG(0), .CARRYINSELREG(0)
    ) bare(
        .CLK(1'b0), .A({26'b0, ~word[3:0]}), .B({14'b0, written[11:8]}), .D(25'b0), .P(product), .OPMODE(7'b0000101),
        .ALUMODE(4'b0), .INMODE(5'b0), .CARRYINSEL(3'b0)
    );

    reg [1:0] taken;
    reg crossed, toggled, driven;
    always @(posedge fast) begin
        taken <= pads_in;
        crossed <= chosen;
        toggled <= toggled ^ crossed ^ (&taken);
        driven <= toggled;
    end
    assign pad_out = driven;
    ODDR #(.DDR_CLK_EDGE("SAME_EDGE")) output_cell(
        .C(fast), .CE(1'b1), .R(1'b0), .S(1'b0), .D1(toggled), .D2(crossed), .Q(clock_out)
    );
endmodule
