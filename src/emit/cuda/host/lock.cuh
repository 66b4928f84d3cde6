// Guards a list that is searched on each call and has an entry for each device or stream.
class Lock {
    std::atomic_flag &flag;

  public:
    explicit Lock(std::atomic_flag &held) : flag(held) {
        while (flag.test_and_set(std::memory_order_acquire)) {}
    }
    ~Lock() { flag.clear(std::memory_order_release); }
};
