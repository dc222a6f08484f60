// The user's changes to bodies' records. Each is one call, so Ctrl-C cannot divide it.
#include <algorithm>

#include "rigid/cpu/host_layout.h"

using namespace treadle;

namespace {

// A list of values, each of `size` bytes: none, one for all, or one for each body.
class Values {
  public:
    Values(const char* data, int bytes, int size)
        : data_(bytes ? data : nullptr), step_(bytes > size ? size : 0) {}

    explicit operator bool() const { return data_; }
    const char* operator[](int index) const { return data_ + size_t(index) * step_; }

    template <class Value>
    Value as(int index) const {
        Value value;
        memcpy(&value, (*this)[index], sizeof value);
        return value;
    }

  private:
    const char* data_;
    int step_;
};

using Load = Vec3<double>;

// Returns whether it added anything.
bool add_load(Vec3<float>& total, const Values& loads, int index) {
    if (!loads) return false;
    const Load load = loads.as<Load>(index);
    total = {float(total.x + load.x), float(total.y + load.y), float(total.z + load.z)};
    return load.x != 0.0 || load.y != 0.0 || load.z != 0.0;
}

using Total = Vec3<float> BodyRecord::*;

// They add up until their frame takes them. A body whose share is zero is left asleep.
void add_loads(const BodyEdit& edit, Total linear, const char* linears, Total angular, const char* angulars) {
    const Values first(linears, edit.first_bytes, sizeof(Load)),
        second(angulars, edit.second_bytes, sizeof(Load));
    for (int index = 0; index < edit.count; ++index) {
        BodyRecord& record = edit.records[index];
        if (record.pushed_at < edit.frame)
            record.impulse = record.angular_impulse = record.force = record.torque = {};
        const bool is_pushed = add_load(record.*linear, first, index);
        const bool is_turned = add_load(record.*angular, second, index);
        record.pushed_at = edit.frame;
        if (is_pushed || is_turned) record.disturbed_at = edit.frame;
    }
}

char* bytes_of(BodyRecord& record) { return reinterpret_cast<char*>(&record); }

}  // namespace

extern "C" int treadle_body_field_differs(const BodyEdit* edit, const BodyField* field, const char* data) {
    const Values values(data, edit->first_bytes, field->size);
    for (int index = 0; index < edit->count; ++index) {
        if (memcmp(bytes_of(edit->records[index]) + field->offset, values[index], field->size)) return 1;
    }
    return 0;
}

extern "C" void treadle_set_body_field(const BodyEdit* edit, const BodyField* field, const char* data) {
    const Values values(data, edit->first_bytes, field->size);
    for (int index = 0; index < edit->count; ++index) {
        BodyRecord& record = edit->records[index];
        memcpy(bytes_of(record) + field->offset, values[index], field->size);
        if (field->stamp) memcpy(bytes_of(record) + field->stamp, &edit->frame, sizeof edit->frame);
        record.disturbed_at = edit->frame;
    }
}

extern "C" void treadle_add_impulses(const BodyEdit* edit, const char* linear, const char* angular) {
    add_loads(*edit, &BodyRecord::impulse, linear, &BodyRecord::angular_impulse, angular);
}

extern "C" void treadle_add_forces(const BodyEdit* edit, const char* forces, const char* torques) {
    add_loads(*edit, &BodyRecord::force, forces, &BodyRecord::torque, torques);
}

// The moment of each body's load about its centre of mass. Points and loads are the edit's two lists.
extern "C" void treadle_moments_of_loads(const BodyEdit* edit, const char* points, const char* loads,
                                         const ShapeRecord* const* shapes, const Vec3<float>* positions,
                                         const Quaternion* rotations, Load* moments) {
    const Values first(points, edit->first_bytes, sizeof(Load)),
        second(loads, edit->second_bytes, sizeof(Load));
    const auto wide = [](Vec3<float> v) { return Load{v.x, v.y, v.z}; };
    for (int index = 0; index < edit->count; ++index) {
        const Load centre = wide(positions[index]) + wide(rotate(rotations[index], shapes[index]->centre));
        moments[index] = cross(first.as<Load>(index) - centre, second.as<Load>(index));
    }
}

// A part that is not given keeps the target that the body has for this frame, or else its present value.
// Returns zero, and changes nothing, unless all the bodies are kinematic.
extern "C" int treadle_steer_bodies(const BodyEdit* edit, const char* positions, const char* rotations,
                                    int has_position, int has_rotation) {
    const auto is_kinematic = [](const BodyRecord& record) { return record.kind == kKinematic; };
    if (!std::all_of(edit->records, edit->records + edit->count, is_kinematic)) return 0;
    const Values first(positions, edit->first_bytes, sizeof(Vec3<float>));
    const Values second(rotations, edit->second_bytes, sizeof(Quaternion));
    for (int index = 0; index < edit->count; ++index) {
        BodyRecord& record = edit->records[index];
        const bool is_new = record.target_at < edit->frame;
        if (is_new || has_position) record.target_position = first.as<Vec3<float>>(index);
        if (is_new || has_rotation) record.target_rotation = second.as<Quaternion>(index);
        record.target_at = edit->frame;
    }
    return 1;
}
