<?php
// A shop for PHP-FPM, with one planted cause in each route.

function price(int $items): int
{
    $total = 0;
    for ($i = 0; $i < $items; $i++) {
        $total += $i * $i % 7 + $i * $i % 11 + $i * $i % 13; // line: price
    }
    return $total;
}

function nap(): void
{
    usleep(20000); // line: nap
}

function cart(): void
{
    session_id('everyone');
    session_start(); // line: session
    usleep(10000); // line: held
}

match ($_SERVER['REQUEST_URI']) {
    '/compute' => price(300000),
    '/nap' => nap(),
    '/session' => cart(),
    default => null,
};
header('Content-Length: 2');
echo 'ok';
