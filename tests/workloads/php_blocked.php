<?php
// Calls through every kind of frame, prints what debug_backtrace says of them, and waits for input there.
namespace Shop;

function block()
{
    echo json_encode([__FILE__, __LINE__, debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS)]), "\n"; fgets(STDIN);
}

class Receipt
{
    function __destruct()
    {
        block();
    }
}

class Base
{
    static function inherited()
    {
        $receipt = new Receipt;
        $receipt = null;
    }

    function __call($name, $arguments)
    {
        eval('\Shop\Cart::inherited();');
    }
}

class Cart extends Base
{
    function items($depth)
    {
        if ($depth > 0) {
            yield from $this->items($depth - 1);
        }
        yield $this->missing();
    }

    function totál()
    {
        foreach ($this->items(3) as $item) {
        }
    }
}

function checkout()
{
    array_map(
        function ($cart) {
            $cart->totál();
        },
        [new Cart]
    );
}

file_put_contents("included.php", "<?php\n\n\\Shop\\checkout();");
if (isset($argv[1])) {
    (new \Fiber(fn() => require "included.php"))->start();
} else {
    require "included.php";
}
