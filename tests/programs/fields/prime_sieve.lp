// Number theory: a sieve whose step is the outer counter, then the primes in order.
// parallel: multiple i
// case: n=20000
void prime_sieve(int n, bool composite[n + 1], int primes[n], int count[1]) {
    for (int i = 0; i <= n; i++)
        composite[i] = false;
    for (int p = 2; p * p <= n; p++)
        if (!composite[p])
            for (int multiple = p * p; multiple <= n; multiple += p)
                composite[multiple] = true;
    count[0] = 0;
    for (int i = 2; i <= n; i++)
        if (!composite[i])
            primes[count[0]++] = i;
}
