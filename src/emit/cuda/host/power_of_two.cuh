inline Size power_of_two_above(Size size) {
    Size power = 1;
    while (power < size) power = power * 2;
    return size.is_valid() ? power : size;
}
