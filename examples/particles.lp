// Moves particles in a box, and adds up their kinetic energy.
typedef struct {
    float x, y, z;
} Vector;

typedef struct {
    Vector position, velocity;
    float mass;
    int bounces;
} Particle;

typedef struct {
    int count;
    Particle *particles;
    float side;
} Box;

static Vector moved(Vector from, Vector by, float times) {
    return (Vector){from.x + times * by.x, from.y + times * by.y, from.z + times * by.z};
}

void advance(Box *box, float dt, double energy[1]) {
    energy[0] = 0;
    for (Particle *p = box->particles; p < box->particles + box->count; p++) {
        const Vector v = p->velocity;
        p->position = moved(p->position, v, dt);
        if (fabsf(p->position.x) > box->side / 2) {
            p->velocity.x = -v.x;
            p->bounces++;
        }
        energy[0] += 0.5 * p->mass * (v.x * v.x + v.y * v.y + v.z * v.z);
    }
}
