# hot_ruby.rb MS: computes for that long at each line of input, beside a sleeping thread.

def heavy(count)
  total = i = 0
  total += i * i % 7 + i * i % 11 + Integer.sqrt(i) while (i += 1) < count # line: heavy
  total
end

def größe(count)
  total = i = 0
  total += i * i % 7 + i * i % 11 + Integer.sqrt(i) while (i += 1) < count # line: light
  total
end

def outer
  heavy(30_000) # line: outer
  [10_000].sum { |count| größe(count) } # line: callback
end

def doze
  sleep 3600 # line: doze
end

def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

dozer = Thread.new { doze }
Thread.pass until dozer.stop?
$stdout.sync = true
puts 'ready'
while $stdin.gets
  finish = now + ARGV[0].to_i / 1000.0
  outer while now < finish
  puts 'done'
end
