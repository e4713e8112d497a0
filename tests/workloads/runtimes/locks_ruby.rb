# locks_ruby.rb METHOD: three threads run it, and queue for a lock or for the GVL.

LEDGER = Mutex.new

def book
  loop do
    LEDGER.synchronize do # line: lock
      sleep 0.005 # line: held
    end
    sleep 0.001
  end
end

def transfer
  loop do
    LEDGER.synchronize { sleep 0.005 } # line: debit
    sleep 0.001
    LEDGER.synchronize { sleep 0.005 } # line: credit
    sleep 0.001
  end
end

def price
  loop { (1..1000).sum { |i| i * i } } # line: price
end

3.times { Thread.new { send ARGV[0] } }
$stdout.sync = true
puts 'ready'
$stdin.read
