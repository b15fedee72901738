\ File written by HiGHS .lp file handler
min
 obj: +0.086400000000000005 open_0_kind_0 +0.086400000000000005 open_1_kind_0 +0.17280000000000001 open_2_kind_1 
st
 r0: +1 put_0_on_0 +1 put_0_on_1 +1 put_0_on_2 +1 left_0 = +2
 r1: +1 put_1_on_2 +1 left_1 = +1
 r2: +1 open_0_kind_0 -1 open_1_kind_0 >= +0
 r3: -1 open_0_kind_0 +1 put_0_on_0 <= -0
 r4: -1 open_1_kind_0 +1 put_0_on_1 <= -0
 r5: -1 open_2_kind_1 +1 put_0_on_2 <= -0
 r6: -1 open_2_kind_1 +1 put_1_on_2 <= -0
 r7: -1 open_0_kind_0 +1 put_0_on_0 <= -0
 r8: -1 open_1_kind_0 +1 put_0_on_1 <= -0
 r9: -1 open_2_kind_1 +1 put_0_on_2 <= -0
 r10: <= +1.0000000000000001e-05
 r11: +1000 left_0 +1000 left_1 <= +1.0000000000000001e-05
bounds
 open_0_kind_0 <= 1
 put_0_on_0 <= 1
 open_1_kind_0 <= 1
 put_0_on_1 <= 1
 open_2_kind_1 <= 1
 put_0_on_2 <= 1
 put_1_on_2 <= 1
 left_0 <= 2
 left_1 <= 1
bin
 open_0_kind_0
 put_0_on_0
 open_1_kind_0
 put_0_on_1
 open_2_kind_1
 put_0_on_2
 put_1_on_2
 left_1
gen
 left_0
semi
end
