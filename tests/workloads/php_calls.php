<?php
// Runs a loop of tiny calls. With an argument, it runs two functions of a millisecond or so, and answers a
// line of input with the first one's share of the time.

function a2($x) { return $x + 1; }
function a1($x) { return a2($x) + 1; }
function a($x) { return a1($x) + 1; }
function b2($x) { return $x + 2; }
function b1($x) { return b2($x) + 2; }
function b($x) { return b1($x) + 2; }

function tiny()
{
    while (true) {
        a(1);
        b(1);
    }
}

function a_slow() { for ($i = 0; $i < 300000; $i++); }
function b_slow() { for ($i = 0; $i < 100000; $i++); }

function slow()
{
    stream_set_blocking(STDIN, false);
    for ($in_a = $in_all = 0; fgets(STDIN) === false; $in_all += hrtime(true) - $start) {
        $start = hrtime(true);
        a_slow();
        $in_a += hrtime(true) - $start;
        b_slow();
    }
    echo $in_a / $in_all, "\n";
}

echo "ready\n";
isset($argv[1]) ? slow() : tiny();
