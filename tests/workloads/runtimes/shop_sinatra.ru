# A Sinatra shop with one planted cause in each route.
require 'sinatra/base'

LEDGER = Mutex.new

class Shop < Sinatra::Base
  def price(items)
    total = i = 0
    total += i * i % 7 + i * i % 11 + Integer.sqrt(i) while (i += 1) < items # line: price
    total
  end

  def book
    LEDGER.synchronize do # line: lock
      sleep 0.005 # line: held
    end
  end

  def nap
    sleep 0.02 # line: nap
  end

  get('/quick') { 'ok' }
  get('/compute') { price(60_000).to_s }
  get('/lock') { book.to_s }
  get('/nap') { nap.to_s }
end

run Shop
