// Mapping points and boxes between a model's input, a picture and a camera's buffer.
#pragma once

#include <algorithm>

namespace lutra {

/// Coordinates are in pixels, from the top left corner of the top left pixel.
struct Point {
  float x = 0;
  float y = 0;
};

struct Box {
  float left = 0;
  float top = 0;
  float right = 0;
  float bottom = 0;
};

/// Takes a point to `origin + x * x_axis + y * y_axis`.
struct Transform {
  Point x_axis{1, 0};
  Point y_axis{0, 1};
  Point origin{0, 0};

  constexpr Point map(Point point) const {
    return {origin.x + point.x * x_axis.x + point.y * y_axis.x,
            origin.y + point.x * x_axis.y + point.y * y_axis.y};
  }

  /// The upright box around the four corners. Only a turned region makes that larger than the box.
  constexpr Box map_box(const Box& box) const {
    const Point a = map({box.left, box.top});
    const Point b = map({box.right, box.bottom});
    const Point c = map({box.left, box.bottom});
    const Point d = map({box.right, box.top});
    return {std::min({a.x, b.x, c.x, d.x}), std::min({a.y, b.y, c.y, d.y}),
            std::max({a.x, b.x, c.x, d.x}), std::max({a.y, b.y, c.y, d.y})};
  }

  /// This transform, followed by `next`.
  constexpr Transform then(const Transform& next) const {
    const Transform turn{next.x_axis, next.y_axis};
    return {turn.map(x_axis), turn.map(y_axis), next.map(origin)};
  }
};

}  // namespace lutra
