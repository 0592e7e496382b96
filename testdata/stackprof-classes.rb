# Writes a dump whose metadata has every kind of Marshal value, and whose frames link past them all.
require 'set'
Point = Struct.new(:x, :größe)
module Tagged; end
class Settings < Hash; end
class Path < String; end
class Größe
  def _dump(_depth) = 'ß'.encode('ISO-8859-1')
end
class Bare
  def _dump(_depth) = 'bytes'.b
end

ring = []
ring << ring
object = Object.new.extend(Tagged)
object.instance_variable_set(:@ring, ring)
others = [
  Time.at(0, 1, :nsec).utc, Größe.new, Bare.new, Point.new(1.5, 2**40), object, Rational(1, 3), 1..2,
  Set[1], /é/i, /x/n, String, Tagged, Hash.new('default').update(a: 1), Settings[a: 'b'],
  { a: 1 }.compare_by_identity, Path.new('/tmp'), 2**200, 'é'.encode('ISO-8859-1'), Float::NAN
]
names = others.each_index.map { |index| "after#{index}" }
big = -2**70
plain = { version: 1.2, big: big, again: big, 'größe' => :été, 7 => true, none: nil, low: -257 }
metadata = Settings[others: others.zip(names)].update(plain)
metadata.default = 'default'
metadata.instance_variable_set(:@file, file = 'app.rb')

ids = names.each_index.map { |index| 2**46 + 40 * index }
frames = ids.zip(names).to_h { |id, name| [id, { name: name, file: file, total_samples: 1, samples: 1 }] }
dump = { version: 1.2, mode: :custom, interval: nil, samples: ids.size, metadata: metadata,
         frames: frames, raw: ids.flat_map { |id| [1, id, 1] } }
File.binwrite(__FILE__.sub(/rb$/, 'dump'), Marshal.dump(dump))
