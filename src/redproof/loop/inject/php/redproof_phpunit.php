<?php
// Has PHPUnit log each test in the run's folder, whatever started it.
if (preg_match('/^phpunit(\.phar)?$/', basename($_SERVER['argv'][0] ?? ''))
    && getenv('REDPROOF_RECORDING') !== getenv('REDPROOF_RUN')
    && !preg_grep('/^--log-teamcity/', $_SERVER['argv'])
) {
    putenv('REDPROOF_RECORDING=' . getenv('REDPROOF_RUN'));
    array_splice($_SERVER['argv'], 1, 0, [
        '--log-teamcity',
        getenv('REDPROOF_RUN') . '/phpunit-' . getmypid() . '.teamcity',
    ]);
}
