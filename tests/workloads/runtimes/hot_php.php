<?php
// hot_php.php MS: computes for that long at each line of input.

function heavy(int $count): int
{
    $total = 0;
    for ($i = 0; $i < $count; $i++) {
        $total += $i * $i % 7 + $i * $i % 11 + $i * $i % 13; // line: heavy
    }
    return $total;
}

class Shop
{
    public static function größe(int $count): int
    {
        $total = 0;
        for ($i = 0; $i < $count; $i++) {
            $total += $i * $i % 7 + $i * $i % 11 + $i * $i % 13; // line: light
        }
        return $total;
    }
}

function outer(): void
{
    heavy(30000); // line: outer
    array_map('Shop::größe', [10000]); // line: callback
}

function doze(): string|false
{
    return fgets(STDIN); // line: doze
}

echo "ready\n";
while (doze() !== false) {
    for ($end = microtime(true) + $argv[1] / 1000; microtime(true) < $end;) {
        outer();
    }
    echo "done\n";
}
