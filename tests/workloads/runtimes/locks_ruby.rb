# locks_ruby.rb: three threads queue for a lock. With an argument, they compute instead.

LEDGER = Mutex.new

def book
  loop do
    LEDGER.synchronize do # line: lock
      sleep 0.005 # line: held
    end
    sleep 0.001
  end
end

def price
  loop { (1..1000).sum { |i| i * i } } # line: price
end

3.times { Thread.new { ARGV.empty? ? book : price } }
$stdout.sync = true
puts 'ready'
$stdin.read
