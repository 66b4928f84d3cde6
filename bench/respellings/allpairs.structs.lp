// Every body against every other body, in arrays of structs.
// parallel: i j
// case: n=700 mass=0..1
// bench: n=8192 mass=0..1
// bench: n=262144 mass=0..1
typedef struct { float x, y, z; } vec3;

static vec3 minus(vec3 a, vec3 b) { return (vec3){a.x - b.x, a.y - b.y, a.z - b.z}; }

static void attract(int n, const vec3 *pos, const float *mass, vec3 *acc) {
    for (int i = 0; i < n; i++) {
        vec3 a = {0};
        for (int j = 0; j < n; j++) {
            if (j == i) continue;
            vec3 d = minus(pos[j], pos[i]);
            float inv = rsqrtf(d.x * d.x + d.y * d.y + d.z * d.z + 0.01f);
            float s = mass[j] * inv * inv * inv;
            a.x += d.x * s;
            a.y += d.y * s;
            a.z += d.z * s;
        }
        acc[i] = a;
    }
}

void allpairs(int n, const float pos[n][3], const float mass[n], float acc[n][3]) {
    attract(n, (const vec3 *)pos, mass, (vec3 *)acc);
}
